import pytest
import torch

from lgrl.agents.muon import Muon, orthogonalise_matrix


@pytest.mark.parametrize("shape", [(6, 20), (20, 6)])
def test_orthogonalisation_keeps_the_singular_vectors_and_maps_the_values_near_one(shape):
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    values = left.T @ orthogonalise_matrix(left * torch.logspace(-1, 1, 6) @ right) @ right.T
    torch.testing.assert_close(values, values.diag().diag(), atol=1e-3, rtol=0)
    assert values.diag().min() > 0.6 and values.diag().max() < 1.25


def test_matrices_match_torch_muon_and_other_parameters_match_adam():
    parameters, reference_parameters = (
        [torch.zeros(shape, requires_grad=True) for shape in ((4, 9), (3,))] for _ in range(2)
    )
    optimizers = [
        Muon(parameters[:1], parameters[1:], 0.1),
        torch.optim.Muon(reference_parameters[:1], 0.4, weight_decay=0, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam(reference_parameters[1:], 0.1),
    ]
    for _ in range(3):
        for parameter, reference_parameter in zip(parameters, reference_parameters, strict=True):
            parameter.grad = torch.randn_like(parameter)
            reference_parameter.grad = parameter.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(parameters, reference_parameters, atol=0.02, rtol=0)  # torch uses bfloat16
