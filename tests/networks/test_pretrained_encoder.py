import json
import shutil

import numpy as np
import pytest
import torch
from gymnasium import spaces

import lgrl
from lgrl.errors import UserError
from lgrl.networks import PretrainedEncoder
from lgrl.networks.backbones import load_backbone

FRAME_SPACE = spaces.Box(0, 255, (32, 48, 3), np.uint8)
SHORT_RUN_FLAGS = ["--data.num_envs", 4, "--data.validation_episodes", 2, "--data.test_episodes", 2]


def save_model(directory, architecture):
    from transformers import ResNetConfig, ResNetModel, ViTConfig, ViTModel

    if architecture == "resnet":
        model = ResNetModel(ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1], layer_type="basic"))
    else:
        sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
        model = ViTModel(ViTConfig(**sizes, image_size=16, patch_size=8), add_pooling_layer=False)
    model.save_pretrained(directory)
    (directory / "preprocessor_config.json").write_text(json.dumps({"image_mean": [0.5] * 3, "image_std": [0.25] * 3}))
    return str(directory)


def test_the_default_backbone_gives_timms_own_features():
    import timm
    from huggingface_hub import hf_hub_download

    frames = torch.randint(256, (2, 32, 48, 3), dtype=torch.uint8)
    weights = hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors", local_files_only=True)
    model = timm.create_model("resnet18", checkpoint_path=weights).eval()
    pixels = (frames / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    (expected,) = model.forward_intermediates(pixels.permute(0, 3, 1, 2), indices=[2], intermediates_only=True)
    actual = load_backbone("timm/resnet18.a1_in1k", 2, (32, 48))(frames)
    torch.testing.assert_close(actual, expected.permute(0, 2, 3, 1), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("architecture", ["resnet", "vit"])
def test_a_transformers_model_gives_a_map_and_the_same_checksum_each_time(architecture, tmp_path):
    model = save_model(tmp_path, architecture)
    encoder = PretrainedEncoder(FRAME_SPACE, model, image_size=[64, 96], columns=5).train()
    frames = torch.randint(256, (2, 3, 32, 48, 3), dtype=torch.uint8)
    assert encoder.map_shape == (12, 5) and encoder(frames).shape == (2, 3, 60)
    torch.testing.assert_close(encoder(frames)[0], encoder(frames[0]), atol=1e-4, rtol=1e-4)  # batch norm is fixed
    assert torch.equal(encoder.checksum, PretrainedEncoder(FRAME_SPACE, model).checksum)


def test_a_frozen_backbone_trains_with_film_and_gace_and_stays_out_of_checkpoints(run_lgrl, tmp_path):
    options = ["-c", "task/v1", "-c", "network/pretrained", "-c", "method/gace", "--methods.gace.batch_size", 2]
    options += [*SHORT_RUN_FLAGS, "--run_dir", tmp_path]
    for steps in (512, 640):
        run_lgrl("fit", *options, "--steps", steps)
    weights = torch.load(tmp_path / "checkpoints/last.ckpt")["state_dict"]
    assert bytes(weights["network.vision.model_name"].tolist()) == b"timm/resnet18.a1_in1k"
    assert not any("backbone" in name for name in weights) and "gace/loss" in (tmp_path / "metrics.csv").read_text()
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert lgrl.evaluate(lgrl.load(tmp_path), episodes=2)["goals"] == summary["goals"]


def test_a_run_needs_trust_and_its_own_weights_in_any_directory(run_lgrl, run_expecting_error, tmp_path):
    model, run_dir = save_model(tmp_path / "model", "resnet"), tmp_path / "run"
    options = ["-c", "network/pretrained", "--network.parts.image.model", model, "--steps", 64, *SHORT_RUN_FLAGS]
    run_lgrl("fit", *options, "--run_dir", run_dir)
    assert f"--trust {model}" in run_expecting_error("test", "--run_dir", run_dir)
    moved = shutil.copytree(model, tmp_path / "moved")
    save_model(tmp_path / "model", "resnet")
    with pytest.raises(UserError, match=r"was trained on .*model with the checksum"):
        lgrl.load(run_dir, trust=model)
    run_lgrl("test", "--run_dir", run_dir, "--trust", model, "--network.parts.image.model", moved)


def test_an_unfrozen_backbone_is_trained_and_stored(run_lgrl, tmp_path):
    model, run_dir = save_model(tmp_path / "model", "resnet"), tmp_path / "run"
    options = [
        "-c",
        "network/pretrained",
        "--network.parts.image.model",
        model,
        "--network.parts.image.frozen",
        "false",
    ]
    run_lgrl("fit", *options, "--steps", 64, *SHORT_RUN_FLAGS, "--run_dir", run_dir)
    trained, original = (
        lgrl.load(run_dir, trust=model).module.network.vision.backbone,
        load_backbone(model, 2, (32, 48)),
    )
    assert not torch.equal(next(trained.parameters()), next(original.parameters()))
    assert all(map(torch.equal, trained.buffers(), original.buffers(), strict=True))


def test_bad_settings_are_named(tmp_path):
    model = save_model(tmp_path / "model", "resnet")
    for space, settings, message in [
        (spaces.Box(0, 255, (32, 48, 6), np.uint8), {}, "single RGB frames"),
        (FRAME_SPACE, {"model": str(tmp_path / "missing")}, "missing cannot be loaded"),
        (FRAME_SPACE, {"model": "timm/no_such_model"}, "no_such_model cannot be loaded"),
        (FRAME_SPACE, {"model": model, "stage": 9}, "no feature map at stage 9"),
        (FRAME_SPACE, {"model": model, "frozen": "perhaps"}, "frozen must be"),
    ]:
        with pytest.raises(UserError, match=message):
            PretrainedEncoder(space, **settings)
