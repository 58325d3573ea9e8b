#!/usr/bin/env bats
# Losses and gradients of the layers that take items, against PyTorch's.

load ../cli/common

@test "PyTorch: a step on items of mixed lengths, down to one frame" {
    "$PYTHON" -c 'import torch' 2>/dev/null || skip 'needs PyTorch'
    numpy <<'END'
import torch
from torch.nn import functional as F
from sequences import *
layers = "tdnn:8:5:stride=2:dilation=2 batchnorm tanh gru:7:both lstm:6:both"
for answer, ending in ("transcript", "dense ctc"), ("label", "timepool dense softmax"):
    items, answers = make_item_case(answer, f"{layers} {ending}")
    tensors = next(nnt.read("model.nnt"))[1]
    classes = nnt.names(tensors["classes"])
    own = {k: torch.tensor(v, dtype=float, requires_grad=True) for k, v in tensors.items() if "." in k}
    def recur(x, kind, place):
        module = kind(x.shape[1], own[f"{place}.state_weight"].shape[1], bidirectional=True)
        names = {"weight_ih": "weight", "bias_ih": "bias", "weight_hh": "state_weight", "bias_hh": "state_bias"}
        weights = {
            f"{theirs}_l0{way}": half
            for theirs, ours in names.items()
            for way, half in zip(["", "_reverse"], own[f"{place}.{ours}"].chunk(2))
        }
        return torch.func.functional_call(module, weights, x)[0]
    filters = own["1.weight"].transpose(1, 2)
    rows = [F.conv1d(torch.tensor(x.T, dtype=float), filters, own["1.bias"], 2, 4, 2).T for x in items]
    normal = F.batch_norm(torch.cat(rows), None, None, own["2.weight"], own["2.bias"], True).tanh()
    loss, count, last = 0, 0, 6 + (answer == "label")
    for x, labels in zip(normal.split([len(x) for x in rows]), answers):
        x = recur(recur(x, torch.nn.GRU, 4), torch.nn.LSTM, 5)
        x = x.mean(0) if answer == "label" else x
        x = F.linear(x, own[f"{last}.weight"], own[f"{last}.bias"]).log_softmax(-1)
        units = [classes.index(label) for label in labels if label != "<blank>"]
        if answer == "label":
            loss, count = loss - x[units[0]], count + 1
        else:
            loss += F.ctc_loss(x[:, None], torch.tensor([units], dtype=int), [len(x)], [len(units)], 0, "sum")
            count += max(len(units), 1)
    (loss / count).backward()
    step = "--epochs 1 --optimizer sgd --momentum 0 --rate 1 --precision fp32 --log -"
    log = networks.shell(f"nn-train-cpu {step} -o after.nnt model.nnt data.nnt")
    assert np.isclose(float(log.splitlines()[1].split()[2]), loss.item() / count, 1e-4)
    after = next(nnt.read("after.nnt"))[1]
    trained = [name for name, weights in own.items() if weights.grad is not None]
    assert len(trained) == 14
    for name in trained:
        assert np.allclose(tensors[name] - after[name], own[name].grad, 1e-3, 2e-5), name
END
}
