"""What this build is, and which of its instruction sets this CPU can run."""

from . cimport c_api as c


cdef extern from *:
    const char *RP_VERSION


VERSION = RP_VERSION.decode()


def tiers():
    """Return (backend name, tier, code for C) of each that this CPU can run, fastest first."""
    known = [
        ("neon", "armv8.2", c.RP_NEON_V82),
        ("neon", "armv8.0", c.RP_NEON),
        ("avx2", "avx2", c.RP_AVX2),
        ("scalar", "scalar", c.RP_SCALAR),
    ]
    return [(name, tier, int(code)) for name, tier, code in known if c.rp_cpu_has(code)]
