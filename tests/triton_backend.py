"""Lets Triton's Python-only build serve an ONNX repository unchanged. Deployments use NVIDIA's own backend."""

import json

import numpy as np
import onnxruntime
import triton_python_backend_utils as backend


class TritonPythonModel:
    def initialize(self, arguments):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(f"{backend.get_model_dir()}/model.onnx", options)
        config = json.loads(arguments["model_config"])
        (self.input,), (self.output,) = config["input"], config["output"]
        graph_input, graph_output = self.session.get_inputs()[0], self.session.get_outputs()[0]
        declared = (self.input["name"], self.input["dims"], self.output["name"])
        if declared != (graph_input.name, graph_input.shape[1:], graph_output.name):
            raise ValueError(f"config.pbtxt declares {declared}, which is not what the graph has")

    def execute(self, requests):
        batches = [backend.get_input_tensor_by_name(request, self.input["name"]).as_numpy() for request in requests]
        joined = self.session.run(None, {self.input["name"]: np.concatenate(batches)})[0]
        parts = np.split(joined, np.cumsum([len(batch) for batch in batches])[:-1])
        return [backend.InferenceResponse([backend.Tensor(self.output["name"], part)]) for part in parts]
