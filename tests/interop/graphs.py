"""For the tests of nn-import: ONNX graphs that onnxruntime runs, and pictures to run them on."""

import subprocess

import numpy as np
import onnx
import onnxruntime
from networks import log_softmax, predicted, shell
from onnx import helper, numpy_helper
from samples import png

IMAGENET = "--mean 0.485,0.456,0.406 --scale 0.229,0.224,0.225"


class Graph:
    """Each operator is a method, which takes tensors' names or arrays and gives its output's name."""

    def __init__(self, constants=()):
        self.constants, self.nodes = dict(constants), []

    def name_of(self, operand):
        if isinstance(operand, str):
            return operand
        name = f"constant{len(self.constants)}"
        self.constants[name] = np.asarray(operand)
        return name

    def __getattr__(self, operator):
        def add(*operands, **attributes):
            inputs, output = map(self.name_of, operands), f"value{len(self.nodes)}"
            self.nodes.append(helper.make_node(operator, list(inputs), [output], **attributes))
            return output

        return add

    def run(self, output, rows):
        """Writes model.onnx, and gives onnxruntime's outputs."""
        ports = [("input", ["rows", *rows.shape[1:]]), (output, None)]
        ports = [[helper.make_tensor_value_info(name, 1, shape)] for name, shape in ports]
        constants = [numpy_helper.from_array(array, name) for name, array in self.constants.items()]
        graph = helper.make_graph(self.nodes, "graph", *ports, constants)
        model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
        onnx.save(model, "model.onnx")
        return onnxruntime.InferenceSession("model.onnx").run(None, {"input": rows})[0]


def photographs():
    """Writes a few of rings and stripes, and gives them as a network of ImageNet takes them."""
    y, x = np.mgrid[-112:112, -112:112][..., None]
    waves = [np.hypot(x, y) / [5, 7, 9], x / [3, 3, 3], (x * y) / [300, 400, 200]]
    pixels = np.round(127.5 + 127.5 * np.sin(waves)).astype(int)
    for number, picture in enumerate(pixels):
        png(f"photographs/{number}.png", picture)
    scaled = (pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return scaled.transpose(0, 3, 1, 2).astype("f4")


def softmax(logits):
    return np.exp(log_softmax(logits))


def imported(arguments):
    """The probabilities that an imported model gives those photographs."""
    shell(f"nn-import {arguments} >model.nnt")
    return predicted("nn-prep image --like model.nnt photographs | nn-predict model.nnt")


def refusal(path):
    result = subprocess.run(["nn-import", path], capture_output=True, text=True, check=False)
    assert result.returncode == 1 and not result.stdout
    return result.stderr
