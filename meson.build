project(
  'roipool_native',
  'c', 'cython',
  version: '0.1.0',
  meson_version: '>=1.3',
  default_options: ['c_std=c11', 'warning_level=2', 'python.allow_limited_api=false'],
)

fs = import('fs')
py = import('python').find_installation(pure: false)
cc = meson.get_compiler('c')
libm = cc.find_library('m')

# A fused multiply-add would move the edges of bins.
add_project_arguments('-ffp-contract=off', '-fno-math-errno', language: 'c')
# Each module keeps only the C that it calls.
add_project_arguments('-ffunction-sections', language: 'c')
add_project_link_arguments(cc.get_supported_link_arguments('-Wl,--gc-sections'), language: 'c')
add_project_arguments(
  '-Xboundscheck=False,wraparound=False,initializedcheck=False,cdivision=True',
  '-Xauto_pickle=False,freethreading_compatible=True',
  language: 'cython',
)

backends = {'scalar': []}
if host_machine.cpu_family() == 'aarch64'
  backends += {'neon': []}
elif host_machine.cpu_family() == 'x86_64'
  backends += {'avx2': ['-mavx2', '-mfma', '-mf16c']}
  # gcc 12 can leave the MMX registers in use, which turns the next long double into NaN.
  add_project_arguments('-mno-mmx', language: 'c')
endif
# Zig refuses gcc's spelling.
v82 = '-mcpu=generic+v8_2a+fullfp16+rdm'
v82 = cc.has_argument(v82) ? v82 : '-march=armv8.2-a+fp16'

finder = 'import glob, sys; print(*sorted(f for p in sys.argv[1:] for f in glob.glob(p)))'
find = [find_program('python3', native: true), '-c', finder]

# Typed memoryviews' support code, once for all the modules.
shared = 'roipool_native._core._views'
modules = {
  '_core/_views': custom_target(
    output: '_views.c',
    command: [meson.get_compiler('cython').cmd_array(), '-Xfreethreading_compatible=True', '--module-name', shared, '--generate-shared=@OUTPUT@'],
  ),
}

libraries = []
foreach domain : ['core', 'pooling', 'boxes', 'frames', 'heads']
  plain = run_command(find, f'csrc/@domain@/*.c', f'csrc/@domain@/routes/*.c', check: true).stdout().split()
  parts = []
  foreach name, flags : backends
    loops = run_command(find, f'csrc/@domain@/loops/*.c', f'csrc/@name@/@domain@_*.c', check: true).stdout().split()
    if loops.length() > 0
      parts += static_library(
        f'@domain@_@name@',
        loops,
        c_args: flags + ['-DRP_BACKEND=' + name],
        include_directories: ['csrc', 'csrc' / name],
        gnu_symbol_visibility: 'hidden',
      )
    endif
  endforeach
  later = run_command(find, f'csrc/neon/v82/@domain@_*.c', check: true).stdout().split()
  if 'neon' in backends and later.length() > 0
    parts += static_library(
      f'@domain@_v82',
      later,
      c_args: [v82, '-DRP_BACKEND=v82'],
      include_directories: ['csrc', 'csrc/neon'],
      gnu_symbol_visibility: 'hidden',
    )
  endif
  if plain.length() > 0
    parts += static_library(domain, plain, include_directories: 'csrc', gnu_symbol_visibility: 'hidden')
  endif
  libraries += parts
endforeach

foreach path : run_command(find, 'src/roipool_native/*/*.pyx', check: true).stdout().split()
  modules += {fs.name(fs.parent(path)) / fs.stem(path): path}
endforeach
foreach name, source : modules
  py.extension_module(
    fs.name(name),
    source,
    c_args: [
      '-DRP_VERSION="@0@"'.format(meson.project_version()),
      '-Wno-unused-parameter', '-Wno-unused-function',  # in Cython's conversions of C types
    ],
    include_directories: 'csrc',
    link_with: libraries,
    dependencies: libm,
    cython_args: ['--shared=' + shared],
    limited_api: '3.11',
    override_options: ['optimization=s'],
    subdir: 'roipool_native' / fs.parent(name),
    install: true,
  )
endforeach

foreach path : run_command(find, 'src/roipool_native/py.typed', 'src/roipool_native/*.py', 'src/roipool_native/*/*.py', 'src/roipool_native/*/*.pyi', 'src/roipool_native/*/*/*.py', check: true).stdout().split()
  py.install_sources(path, subdir: fs.relative_to(fs.parent(path), 'src'))
endforeach
