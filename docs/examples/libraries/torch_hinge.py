"""A linear SVM in PyTorch: λ/2·‖w‖² plus the mean hinge, with λ = 1/(Cn)."""

import torch

import svmref


def fit(problem, steps=1000):
    X, y = torch.tensor(problem.X), torch.tensor(problem.y)
    lam = 1 / (problem.C * len(y))
    torch.manual_seed(0)
    model = torch.nn.Linear(X.shape[1], 1, dtype=torch.float64)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.05)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        optimiser.zero_grad()
        hinge = torch.relu(1 - y * model(X)[:, 0]).mean()
        (hinge + lam / 2 * model.weight.square().sum()).backward()
        optimiser.step()
        schedule.step()
    return svmref.Candidate(w=model.weight[0], bias=model.bias[0])
