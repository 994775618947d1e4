"""The peers' models: the same networks and schedules as ours, fitted one at a time."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F


def dbn(train, labels, held_out, hidden, learning_rate=0.002, epochs=20, pretrain_epochs=5, batch=32):
    x, y = torch.as_tensor(train, dtype=torch.float32), torch.as_tensor(labels)
    low, span = x.min(), x.max() - x.min()
    mean, deviation = x.mean(0), x.var(0).mean().sqrt()
    layers, visible = [], (x - low) / span
    # Like ours, fine-tuning sees centred inputs and each logistic unit as a tanh.
    offset, scale = (mean - low) / span, deviation / span
    with torch.no_grad():
        for _ in range(2):
            layer = nn.Linear(visible.shape[1], hidden)
            weight, bias, visible_bias = layer.weight, layer.bias.zero_(), torch.zeros(visible.shape[1])
            for _ in range(pretrain_epochs):
                for v0 in visible[torch.randperm(len(x))].split(batch):
                    p0 = torch.addmm(bias, v0, weight.T).sigmoid_()
                    v1 = torch.addmm(visible_bias, torch.bernoulli(p0), weight).sigmoid_()
                    p1 = torch.addmm(bias, v1, weight.T).sigmoid_()
                    rate = 0.05 / len(v0)
                    weight.addmm_(p0.T, v0, alpha=rate).addmm_(p1.T, v1, alpha=-rate)
                    visible_bias.add_((v0 - v1).sum(0), alpha=rate)
                    bias.add_((p0 - p1).sum(0), alpha=rate)
            layers += [layer, nn.Tanh()]
            visible = layer(visible).sigmoid_()
            bias.add_(weight @ offset).div_(2)
            weight.mul_(scale / 2)
            offset, scale = torch.full((hidden,), 0.5), 0.5
    x = (x - mean) / deviation
    network = nn.Sequential(*layers, nn.Linear(hidden, int(y.max()) + 1))
    optimizer = torch.optim.Adam(network.parameters(), learning_rate, fused=True)
    for _ in range(epochs):
        for rows in torch.randperm(len(x)).split(batch):
            optimizer.zero_grad()
            F.cross_entropy(network(x[rows]), y[rows]).backward()
            optimizer.step()
    with torch.no_grad():
        return network((torch.as_tensor(held_out, dtype=torch.float32) - mean) / deviation).argmax(1).numpy()


def cnn(train, labels, held_out, learning_rate, dropout, epochs=12, batch=32):
    def standardized(images):
        x = torch.as_tensor(np.array(images), dtype=torch.float32).unsqueeze(1)
        return (x - x.mean((2, 3), keepdim=True)) / x.std((2, 3), keepdim=True)

    x, y = standardized(train), torch.as_tensor(labels)
    network = nn.Sequential(
        nn.Conv2d(1, 16, 5), nn.ReLU(), nn.BatchNorm2d(16), nn.MaxPool2d(3, 2, ceil_mode=True),
        nn.Conv2d(16, 32, 5), nn.ReLU(), nn.MaxPool2d(3, 1, 1), nn.Conv2d(32, 64, 4), nn.ReLU(),
        nn.Flatten(), nn.Linear(15 * 15 * 64, 128), nn.ReLU(), nn.Dropout(dropout), nn.Linear(128, 7),
    )  # fmt: skip
    optimizer = torch.optim.AdamW(
        network.parameters(), learning_rate, (0.95, 0.999), weight_decay=0, fused=True
    )
    steps = epochs * -(-len(x) // batch)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (0.1 * steps), (steps - step) / (0.9 * steps))
    )
    for _ in range(epochs):
        for rows in torch.randperm(len(x)).split(batch):
            optimizer.zero_grad()
            F.cross_entropy(network(x[rows]), y[rows]).backward()
            optimizer.step()
            schedule.step()
    with torch.no_grad():
        return network.eval()(standardized(held_out)).argmax(1).numpy()
