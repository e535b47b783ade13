// Runs Arm Compute Library's RoI pooling once, on one thread, between the marks of flow.c.
// Usage: acl_driver float32|uint8 N C H W BOXES SIZE SCALE
// Reads an NCHW map and (K, 5) uint16 boxes from stdin, and writes the output to stdout.
#include <arm_compute/runtime/NEON/functions/NEROIPoolingLayer.h>
#include <arm_compute/runtime/Scheduler.h>
#include <arm_compute/runtime/Tensor.h>
#include <unistd.h>

#include <cstdio>
#include <string>

using namespace arm_compute;

static bool read_into(Tensor &tensor) {
    return fread(tensor.buffer(), tensor.info()->total_size(), 1, stdin) == 1;
}

int main(int argc, char **argv) {
    if (argc != 9)
        return 2;
    const auto number = [argv](int index) { return std::stoul(argv[index]); };
    const auto images = number(2), channels = number(3), height = number(4), width = number(5);
    const auto boxes = number(6), size = number(7);
    const auto type = std::string(argv[1]) == "uint8" ? DataType::QASYMM8 : DataType::F32;
    const QuantizationInfo quant(1.0f, 0);

    Tensor x, rois, out;
    x.allocator()->init(TensorInfo(TensorShape(width, height, channels, images), 1, type, quant));
    rois.allocator()->init(TensorInfo(TensorShape(5, boxes), 1, DataType::U16));
    out.allocator()->init(TensorInfo(TensorShape(size, size, channels, boxes), 1, type, quant));

    Scheduler::get().set_num_threads(1);
    NEROIPoolingLayer layer;
    layer.configure(&x, &rois, &out, ROIPoolingLayerInfo(size, size, std::stof(argv[8])));
    for (Tensor *tensor : {&x, &rois, &out})
        tensor->allocator()->allocate();
    if (!read_into(x) || !read_into(rois))
        return 1;

    close(-4242);
    layer.run();
    close(-4243);
    return fwrite(out.buffer(), out.info()->total_size(), 1, stdout) != 1;
}
