"""A timm network as a function from square images to vectors."""

import math
from typing import Any

import timm
import torch
from huggingface_hub import try_to_load_from_cache
from timm.layers.attention import Attention
from timm.models.vision_transformer import Block, VisionTransformer
from torch import Tensor, nn
from torch.nn import functional

from fewatoms.encoders.pretrained._spec import MIN_SIDE, SHORT_NAMES, EncoderSpec
from fewatoms.errors import InputError

_USUAL_SIDE, _MAX_DEFAULT_SIDE = 224, 384


class Backbone(nn.Module):
    """Takes (n, 3, size, size) images in 0-1."""

    def __init__(self, spec: EncoderSpec) -> None:
        super().__init__()
        self.network, self.size = _load(spec)
        config = self.network.pretrained_cfg
        self.licence: str = config.get("license") or "not stated"
        self.mean = nn.Buffer(torch.tensor(config["mean"]).view(-1, 1, 1))
        self.std = nn.Buffer(torch.tensor(config["std"]).view(-1, 1, 1))
        self.attends = _is_plain_transformer(self.network)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor | None]:
        """Unit-length vectors and, from a transformer, its attention over a grid of patches."""
        network, inputs = self.network, (images - self.mean) / self.std
        if not self.attends:
            return functional.normalize(self._pooled(network.forward_features(inputs))), None
        tokens = network.norm_pre(network._pos_embed(network.patch_embed(inputs)))
        tokens = network.blocks[:-1](tokens)
        last, attention = _class_token_through(network.blocks[-1], tokens)
        # The token before the last block keeps detail that the last one gives up.
        layers = [self._pooled(network.norm(token)) for token in (last, tokens[:, :1])]
        vectors = torch.cat([functional.normalize(layer) for layer in layers], dim=1) / 2**0.5
        patches = attention[:, network.num_prefix_tokens :]
        return vectors, patches.unflatten(1, network.patch_embed.grid_size)

    def _pooled(self, features: Tensor) -> Tensor:
        pooled: Tensor = self.network.forward_head(features, pre_logits=True).flatten(1)
        return pooled


def _is_plain_transformer(network: Any) -> bool:
    if type(network) is not VisionTransformer or network.global_pool != "token":
        return False
    block: Any = network.blocks[-1]
    is_plain = type(block) is Block and type(block.attn) is Attention
    return is_plain and getattr(block.attn, "gate", None) is None and len(network.blocks) > 1


def _class_token_through(block: Any, tokens: Tensor) -> tuple[Tensor, Tensor]:
    """The block's output for the class token alone, and where that token looks."""
    layer = block.attn
    heads = layer.qkv(block.norm1(tokens)).unflatten(2, (3, layer.num_heads, -1))
    queries, keys, values = heads.permute(2, 0, 3, 1, 4)
    matches = layer.q_norm(queries[:, :, :1]) @ layer.k_norm(keys).transpose(2, 3)
    attention = (matches * layer.scale).softmax(dim=3)
    gathered = layer.norm((attention @ values).transpose(1, 2).flatten(2))
    token = tokens[:, :1] + block.ls1(layer.proj(gathered))
    return token + block.ls2(block.mlp(block.norm2(token))), attention.mean(dim=(1, 2))


def _downloaded(name: str) -> dict[str, str] | None:
    """Weights that are here already. timm would otherwise ask the hub about them at every use."""
    config = timm.get_pretrained_cfg(name)
    repository = config and config.hf_hub_id
    path = repository and try_to_load_from_cache(repository, "model.safetensors")
    return {"file": path} if isinstance(path, str) else None


def _load(spec: EncoderSpec) -> tuple[Any, int]:
    if spec.folder:
        name = f"local-dir:{spec.folder}"
        remedy = "The folder needs a timm model's config.json and model.safetensors."
    else:
        name = SHORT_NAMES.get(spec.name, spec.name.removeprefix("timm/"))
        if not any(name in (known, known.partition(".")[0]) for known in timm.list_pretrained()):
            raise InputError(
                f"There is no encoder {spec.name!r}. Use auto, pixels, {', '.join(SHORT_NAMES)}, "
                "the name of a pretrained timm model, or a folder that holds one."
            )
        remedy = (
            f"The first use downloads timm/{name} from huggingface.co. Connect once, or copy its "
            "config.json and model.safetensors into a folder and give that as --encoder."
        )
    try:
        network: Any = timm.create_model(
            name, pretrained=True, num_classes=0, pretrained_cfg_overlay=_downloaded(name)
        )
    except Exception as error:  # From the hub's client, the weights' readers or timm.
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            f"Cannot load the encoder {spec.name} ({cause}).\n{remedy} "
            "--encoder pixels works without any download."
        ) from error
    usual = network.pretrained_cfg["input_size"][-1]
    size = int(spec.size or (usual if usual <= _MAX_DEFAULT_SIDE else _USUAL_SIDE))
    if hasattr(network, "set_input_size") and size != usual:
        patch = getattr(getattr(network, "patch_embed", None), "patch_size", (1,))[0]
        size = patch * max(round(size / patch), math.ceil(MIN_SIDE / patch))
        network.set_input_size(img_size=(size, size))
    elif network.pretrained_cfg.get("fixed_input_size") and size != usual:
        if spec.size:
            raise InputError(f"{spec.name} works at {usual} pixels only. Leave out --image-size.")
        size = usual
    return network.eval().requires_grad_(False), size
