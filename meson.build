project(
  'roipool_native',
  'c', 'cython',
  version: '0.1.0',
  meson_version: '>=1.3',
  default_options: ['c_std=c11', 'warning_level=2', 'python.allow_limited_api=false'],
)

py = import('python').find_installation(pure: false)
include = include_directories('csrc')
libm = meson.get_compiler('c').find_library('m')

# A fused multiply-add would move the edges of bins.
c_args = ['-ffp-contract=off', '-fno-math-errno']

backends = {'scalar': []}
if host_machine.cpu_family() == 'aarch64'
  backends += {'neon': []}
elif host_machine.cpu_family() == 'x86_64'
  backends += {'avx2': ['-mavx2', '-mfma', '-mf16c']}
endif

libraries = []
foreach name, flags : backends
  libraries += static_library(
    name,
    'csrc' / name / 'backend.c',
    c_args: c_args + flags,
    include_directories: include,
    gnu_symbol_visibility: 'hidden',
  )
endforeach

py.extension_module(
  '_core',
  'src/bridge/_core.pyx',
  'csrc/backends.c',
  'csrc/bins.c',
  'csrc/candidates.c',
  'csrc/decode.c',
  'csrc/maxima.c',
  'csrc/scratch.c',
  'csrc/plan.c',
  'csrc/priors.c',
  'csrc/regions.c',
  'csrc/rois.c',
  'csrc/sort.c',
  'csrc/workspace.c',
  c_args: c_args + [
    '-DRP_VERSION="@0@"'.format(meson.project_version()),
    '-Wno-unused-parameter',  # Cython's enum conversions have one under the limited API
  ],
  include_directories: include,
  link_with: libraries,
  dependencies: libm,
  cython_args: ['--module-name', 'roipool_native._core'],
  limited_api: '3.11',
  subdir: 'roipool_native',
  install: true,
)

install_subdir(
  'src/roipool_native',
  install_dir: py.get_install_dir(),
  install_tag: 'python-runtime',
  exclude_directories: ['__pycache__', '_bench/__pycache__'],
)
