# Of each domain: what is compiled once, and its loops/, which are compiled for each backend.
domains = {
  'core': {'once': ['cpu', 'sort'], 'loops': []},
  'pooling': {
    'once': [
      'align_gradient', 'bins', 'emit', 'gradient', 'grid', 'loops', 'plan', 'pooling', 'rois',
      'workspace', 'routes/bytes', 'routes/direct', 'routes/in_place', 'routes/long',
      'routes/planes', 'routes/points', 'routes/regions', 'routes/rows', 'routes/samples',
      'routes/singles', 'routes/strip', 'routes/tables', 'routes/tiles',
    ],
    'loops': [
      'argmax', 'bytes', 'convert', 'fold', 'move', 'planes', 'points', 'samples', 'spread',
      'tables',
    ],
  },
  'boxes': {
    'once': [
      'box_index', 'decode', 'floor', 'nms', 'nms_boxes', 'overlap', 'paste', 'priors', 'ranking',
      'rotated', 'selection', 'soft_nms', 'softmax',
    ],
    'loops': ['box_search', 'greedy', 'iou_matrix', 'scan', 'table'],
  },
  'frames': {'once': ['frames', 'invert', 'plain', 'resize', 'tiles', 'warp'], 'loops': []},
  'heads': {'once': ['activation', 'geometry', 'masks', 'sides', 'values'], 'loops': ['prototypes']},
}

once = []
loops = []
foreach domain, names : domains
  foreach name : names['once']
    once += domain / name + '.c'
  endforeach
  foreach name : names['loops']
    loops += domain / 'loops' / name + '.c'
  endforeach
endforeach

# Of each tier: the folder of its vector layer, its flags, and its sources.
tiers = {'scalar': ['scalar', [], loops]}
if host_machine.cpu_family() == 'aarch64'
  neon = files(
    'neon/frames_dense.c',
    'neon/frames_pixels.c',
    'neon/frames_resize.c',
    'neon/frames_warp.c',
    'neon/heads_masks.c',
    'neon/pooling_floats.c',
  )
  # Zig refuses gcc's spelling.
  v82 = '-mcpu=generic+v8_2a+fullfp16+rdm'
  v82 = cc.has_argument(v82) ? v82 : '-march=armv8.2-a+fp16'
  tiers += {
    'neon': ['neon', [], loops + neon],
    'v82': ['neon', [v82], ['neon/v82/pooling_bytes.c', 'neon/v82/pooling_maxima.c']],
  }
elif host_machine.cpu_family() == 'x86_64'
  tiers += {'avx2': ['avx2', ['-mavx2', '-mfma', '-mf16c'], loops + ['avx2/pooling_output.c']]}
endif

kernels = [static_library('once', once, gnu_symbol_visibility: 'hidden')]
foreach name, tier : tiers
  kernels += static_library(
    name,
    tier[2],
    c_args: tier[1] + ['-DRP_BACKEND=' + name],
    include_directories: tier[0],
    gnu_symbol_visibility: 'hidden',
  )
endforeach
