"""Trains a two-layer network on tinygrad's HIP or CL backend, beside the same steps in numpy."""

import numpy as np
from mapped import print_hip_libraries
from tinygrad import Device, Tensor

STEPS = 20
RATE = 0.1


def numpy_step(x: np.ndarray, y: np.ndarray, weights: list[np.ndarray]) -> float:
    hidden = np.tanh(x @ weights[0])
    error = hidden @ weights[1] - y
    slope = 2 * error / error.size
    weights[0] -= RATE * x.T @ (slope @ weights[1].T * (1 - hidden**2))
    weights[1] -= RATE * hidden.T @ slope
    return float((error**2).mean())


def tinygrad_step(x: Tensor, y: Tensor, weights: list[Tensor]) -> float:
    loss = ((x @ weights[0]).tanh() @ weights[1] - y).square().mean()
    slopes = loss.gradient(*weights)
    updated = [weight - RATE * slope for weight, slope in zip(weights, slopes, strict=True)]
    Tensor.realize(loss, *updated)
    weights[:] = updated
    return float(loss.item())


def main() -> None:
    assert Device.DEFAULT in ("HIP", "CL"), "run this with DEV=HIP or DEV=CL"
    random = np.random.default_rng(1)
    x = random.normal(size=(32, 8)).astype(np.float32)
    y = np.sin(x[:, :4]) + x[:, 4:] / 2
    expected = [random.normal(0, 0.3, shape).astype(np.float32) for shape in [(8, 16), (16, 4)]]
    gpu_x, gpu_y, *weights = (Tensor(a.copy()).realize() for a in [x, y, *expected])

    losses = [tinygrad_step(gpu_x, gpu_y, weights) for _ in range(STEPS)]
    print("losses", *(f"{loss:.4f}" for loss in losses))
    assert all(np.diff(losses) < 0) and losses[-1] < losses[0] / 2
    np.testing.assert_allclose(losses, [numpy_step(x, y, expected) for _ in losses], rtol=1e-4)
    for got, want in zip(weights, expected, strict=True):
        np.testing.assert_allclose(got.numpy(), want, atol=1e-4)
    print_hip_libraries()


if __name__ == "__main__":
    main()
