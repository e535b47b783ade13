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
if host_machine.cpu_family() == 'x86_64'
  # gcc 12 can leave the MMX registers in use, which turns the next long double into NaN.
  add_project_arguments('-mno-mmx', language: 'c')
endif

subdir('csrc')

package = 'src/roipool_native'
cython_modules = [
  '_boxes/_detect', '_boxes/_overlap', '_core/_buffers', '_core/_cpu', '_core/_scratch',
  '_frames/_sampler', '_heads/_pipeline', '_pooling/_jobs', '_pooling/_operands',
]
not_installed = [
  '_boxes/_detect.pxd', '_boxes/c_detect.pxd', '_boxes/c_overlap.pxd', '_core/_buffers.pxd',
  '_core/_scratch.pxd', '_core/c_api.pxd', '_core/interrupt.pxd', '_frames/c_api.pxd',
  '_heads/c_api.pxd', '_pooling/_operands.pxd', '_pooling/c_api.pxd',
]

# Typed memoryviews' support code, once for all the modules.
shared = 'roipool_native._core._views'
modules = {
  '_core/_views': custom_target(
    output: '_views.c',
    command: [
      meson.get_compiler('cython').cmd_array(), '-Xfreethreading_compatible=True',
      '--module-name', shared, '--generate-shared=@OUTPUT@',
    ],
  ),
}
foreach name : cython_modules
  modules += {name: package / name + '.pyx'}
  not_installed += name + '.pyx'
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
    link_with: kernels,
    dependencies: libm,
    cython_args: ['--shared=' + shared],
    limited_api: '3.11',
    override_options: ['optimization=s'],
    subdir: 'roipool_native' / fs.parent(name),
    install: true,
  )
endforeach

install_subdir(
  package,
  install_dir: py.get_install_dir(),
  install_tag: 'python-runtime',
  exclude_files: not_installed,
)
