"""Ray Tune with Optuna's TPE and ASHA, around a tuned loop: channels last, a fused optimizer, and bfloat16
where the processor has it."""

from pathlib import Path

import numpy as np
import optuna
import ray
import torch
from ray import tune
from ray.tune.search.optuna import OptunaSearch
from torch import nn
from torch.nn import functional

from benchmarks.peers import job

EPOCHS, BATCH = 12, 32


def accuracies(config, images, labels, part, every_epoch):
    x = torch.tensor(images, dtype=torch.float32).unsqueeze(1)
    x, y = (x - x.mean((2, 3), keepdim=True)) / x.std((2, 3), keepdim=True), torch.tensor(labels)
    train, held_out = map(torch.tensor, part)
    network = nn.Sequential(
        nn.Conv2d(1, 16, 5), nn.ReLU(True), nn.BatchNorm2d(16), nn.MaxPool2d(3, 2, ceil_mode=True),
        nn.Conv2d(16, 32, 5), nn.ReLU(True), nn.MaxPool2d(3, 1, 1), nn.Conv2d(32, 64, 4), nn.ReLU(True),
        nn.Flatten(), nn.Linear(7 * 7 * 64, 128), nn.ReLU(True), nn.Dropout(config["dropout"]),
        nn.Linear(128, 7),
    ).to(memory_format=torch.channels_last)  # fmt: skip
    optimizer = torch.optim.AdamW(
        network.parameters(), config["rate"], (0.95, 0.99), weight_decay=0, fused=True
    )
    batches = -(-len(train) // BATCH)
    steps = EPOCHS * batches
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 0.5) / (0.1 * steps), (steps - step - 0.5) / (0.9 * steps))
    )
    precision = torch.autocast("cpu", torch.bfloat16, bool(torch.cpu.get_capabilities().get("avx512_bf16")))
    for epoch in range(1, EPOCHS + 1):
        network.train()
        for rows in train[torch.randperm(len(train))].tensor_split(batches):
            optimizer.zero_grad()
            with precision:
                loss = functional.cross_entropy(network(x[rows]), y[rows])
            loss.backward()
            optimizer.step()
            schedule.step()
        if epoch in every_epoch or epoch == EPOCHS:
            with torch.inference_mode(), precision:
                right = network.eval()(x[held_out]).argmax(1) == y[held_out]
            yield {"score": right.float().mean().item(), "epoch": epoch}


def objective(config, **data):
    for result in accuracies(config, **data, every_epoch=(2, 6)):
        tune.report(result)


def perform(run):
    whole, inner = job.given()["folds"][run[2]]
    data = {"images": np.asarray(job.given()["features"][0]), "labels": job.given()["labels"]}
    settings = tune.TuneConfig(
        metric="score",
        mode="max",
        search_alg=OptunaSearch(sampler=optuna.samplers.TPESampler(seed=run[1], constant_liar=True)),
        scheduler=tune.schedulers.ASHAScheduler("epoch", max_t=EPOCHS, grace_period=2, reduction_factor=3),
        num_samples=job.given()["budget"],
        reuse_actors=True,
        max_concurrent_trials=2,
    )
    found = tune.Tuner(
        tune.with_parameters(objective, **data, part=inner),
        param_space={"rate": tune.loguniform(1e-5, 1e-1), "dropout": tune.uniform(0, 0.6)},
        tune_config=settings,
        run_config=tune.RunConfig(storage_path=str(Path.cwd()), verbose=0),
    ).fit()
    best = max(found, key=lambda each: (each.metrics["epoch"], each.metrics["score"]))
    ended = sorted((each.metrics for each in found), key=lambda each: each["timestamp"])
    scores = [each["score"] * (each["epoch"] == EPOCHS) for each in ended]
    torch.set_num_threads(2)
    (tested,) = accuracies(best.config, **data, part=whole, every_epoch=())
    return job.row(run, max(scores), tested["score"], scores)


if __name__ == "__main__":
    ray.init(num_cpus=2, include_dashboard=False, log_to_driver=False)
    job.answer(list(map(perform, job.given()["runs"])))
