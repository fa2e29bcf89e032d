"""What a user might pick instead of talktag. peers.py runs this in their own environment, on one core.

The table has `split`, `text`, `image` and a column `label_<n>` for each tag, which is empty for test subjects.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch

TEXT_ENCODER, IMAGE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2", "resnet18.a1_in1k"
IMAGE_SIZE, IMAGE_EPOCHS = 160, 15
SETFIT_STEPS = 180  # of 16 pairs
AUTOGLUON_EPOCHS = 6


def quickly() -> torch.autocast:
    """In bfloat16 where the processor has it, like talktag."""
    return torch.autocast("cpu", enabled=torch.ops.mkldnn._is_mkldnn_bf16_supported(), cache_enabled=False)


def labels_of(table: pd.DataFrame) -> np.ndarray:
    return table.filter(like="label_").to_numpy(np.float32)


def setfit(table: pd.DataFrame, scratch: str) -> np.ndarray:
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    train = table.query("split == 'train'")
    model = SetFitModel.from_pretrained(TEXT_ENCODER, multi_target_strategy="one-vs-rest")
    examples = Dataset.from_dict({"text": train["text"].tolist(), "label": labels_of(train).astype(int).tolist()})
    # By default it takes every pair, which would be days here.
    pairs = TrainingArguments(scratch, num_iterations=20, max_steps=SETFIT_STEPS, save_strategy="no", report_to="none")
    trainer, model.model_body.max_seq_length = Trainer(model, pairs, examples), 128
    with quickly():
        trainer.train_embeddings(examples["text"][:], examples["label"][:], args=pairs)
    trainer.train_classifier(examples["text"][:], examples["label"][:], args=pairs)
    return np.asarray(model.predict_proba(table["text"].tolist()))


def timm(table: pd.DataFrame, scratch: str) -> np.ndarray:
    """The epoch with the best validation loss. Images of the sky are turned and mirrored, as anyone would."""
    from PIL import Image
    from timm import create_model
    from torchvision.transforms import v2

    sky, labels = bool(table["sky"].all()), torch.tensor(labels_of(table))
    pictures = (Image.open(path).convert("RGB").resize((IMAGE_SIZE, IMAGE_SIZE)) for path in table["image"])
    images = torch.stack([v2.functional.to_image(each) for each in pictures])
    network = create_model(IMAGE_ENCODER, pretrained=True, num_classes=labels.shape[1])
    network.to(memory_format=torch.channels_last)
    scale = v2.Normalize(network.pretrained_cfg["mean"], network.pretrained_cfg["std"])
    shift = v2.RandomAffine(180 * sky, (0.04, 0.04), (0.9, 1.1), interpolation=v2.InterpolationMode.BILINEAR)
    augment = v2.Compose([v2.RandomHorizontalFlip(0.5 * sky), shift])
    train, validation = (torch.tensor(np.flatnonzero(table["split"] == each)) for each in ("train", "validation"))
    optimiser, batches = torch.optim.AdamW(network.parameters(), weight_decay=0.05), len(train) // 32
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.002, IMAGE_EPOCHS * batches)
    loss_of, epochs = torch.nn.BCEWithLogitsLoss(), []

    def forward(batch: torch.Tensor) -> torch.Tensor:
        with quickly():
            return network(scale(batch / 255).contiguous(memory_format=torch.channels_last)).float()

    @torch.no_grad()
    def logits(rows: torch.Tensor) -> torch.Tensor:
        network.eval()
        return torch.cat([forward(images[each]) for each in rows.split(32)])

    for epoch in range(IMAGE_EPOCHS):
        network.train()
        for rows in train[torch.randperm(len(train))].tensor_split(batches):
            optimiser.zero_grad()
            loss_of(forward(torch.stack([augment(each) for each in images[rows]])), labels[rows]).backward()
            optimiser.step()
            schedule.step()
        epochs.append(float(loss_of(logits(validation), labels[validation])))
        torch.save(network.state_dict(), f"{scratch}/{epoch}")
    network.load_state_dict(torch.load(f"{scratch}/{np.argmin(epochs)}"))
    return logits(torch.arange(len(table))).sigmoid().numpy()


def autogluon(table: pd.DataFrame, scratch: str) -> np.ndarray:
    """It has no multi-label mode, so a subject is a row for each of its tags."""
    from autogluon.multimodal import MultiModalPredictor

    models = {"text": "hf_text", "image": "timm_image"}
    own_settings: dict[str, dict[str, object]] = {
        "text": {"checkpoint_name": TEXT_ENCODER, "max_text_len": 128},
        "image": {"checkpoint_name": IMAGE_ENCODER, "image_size": 128},
    }
    inputs = [name for name in models if name in table]

    def rows(split: str) -> pd.DataFrame:
        own = table[table["split"] == split]
        subjects, tags = np.nonzero(labels_of(own))
        return own[inputs].iloc[subjects].assign(tag=tags).reset_index(drop=True)

    settings = {
        "model.names": [*(models[name] for name in inputs), *["fusion_mlp"] * (len(inputs) > 1)],
        **{f"model.{models[name]}.{key}": value for name in inputs for key, value in own_settings[name].items()},
        "optim.lr": 4e-4,  # as in its own preset for small networks
        "optim.max_epochs": AUTOGLUON_EPOCHS,
        "env.batch_size": 32,
        "env.num_workers": 0,
        "env.num_workers_inference": 0,
    }
    predictor = MultiModalPredictor("tag", "multiclass", eval_metric="log_loss", path=f"{scratch}/model")
    kinds = {name: {"text": "text", "image": "image_path"}[name] for name in inputs}
    predictor.fit(
        rows("train"),
        tuning_data=rows("validation"),
        hyperparameters=settings,
        column_types=kinds,
    )
    found = predictor.predict_proba(table[inputs])
    return found.reindex(columns=range(labels_of(table).shape[1]), fill_value=0).to_numpy()


PEERS = {"SetFit": setfit, "timm": timm, "AutoGluon": autogluon}

if __name__ == "__main__":
    peer, subjects, output = sys.argv[1:]
    torch.manual_seed(0)
    torch.set_num_threads(1)
    start = time.process_time()
    with tempfile.TemporaryDirectory() as scratch:
        probabilities = PEERS[peer](pd.read_parquet(subjects), scratch)
    np.savez(Path(output), probabilities=probabilities, seconds=time.process_time() - start)
