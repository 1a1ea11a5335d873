"""A timm network as a function from square images to vectors."""

from typing import Any

import torch
from timm.layers.attention import Attention
from timm.models.vision_transformer import Block, VisionTransformer
from torch import Tensor, nn
from torch.nn import functional

from fewatoms.encoders.pretrained._spec import USUAL_SIDE, EncoderSpec, whole_patches
from fewatoms.encoders.pretrained.build._load import load_network
from fewatoms.errors import InputError

_MAX_DEFAULT_SIDE = 384


class Backbone(nn.Module):
    """A frozen network that takes (n, 3, size, size) images in 0-1."""

    def __init__(self, spec: EncoderSpec, revision: str = "", may_download: bool = True) -> None:
        super().__init__()
        network, self.repository, self.revision = load_network(spec, revision, may_download)
        self.size, self.patch = _set_size(network, spec), _patch_side(network)
        self.network = network.eval().requires_grad_(False)
        config = self.network.pretrained_cfg
        self.licence: str = config.get("license") or "not stated"
        self.mean = nn.Buffer(torch.tensor(config["mean"]).view(-1, 1, 1))
        self.std = nn.Buffer(torch.tensor(config["std"]).view(-1, 1, 1))
        self.attends = _is_plain_transformer(self.network)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each image's vector, the attention to its grid of patches, and the patches' vectors.

        A transformer's vector has two ``parts``. Its content is the class token after each of the
        last two blocks, and its texture the mean, spread and maximum of the patches' vectors.
        Any other network gives its pooled features, as if of one patch.
        """
        network, inputs = self.network, (images - self.mean) / self.std
        if not self.attends:
            vectors = functional.normalize(self._pooled(network.forward_features(inputs)))
            return vectors, torch.ones_like(vectors[:, :1, None]), vectors[:, None, None]
        grid = images.shape[2] // self.patch, images.shape[3] // self.patch
        tokens = network.norm_pre(network._pos_embed(network.patch_embed(inputs)))
        tokens = network.blocks[:-1](tokens)
        last, attention = _class_token_through(network.blocks[-1], tokens)
        # The tokens before the last block keep detail that the last one gives up.
        last, before, start = network.norm(last), network.norm(tokens), network.num_prefix_tokens
        attention, patches = attention[:, start:], before[:, start:]
        mean = patches.mean(dim=1)
        spread = ((patches - mean[:, None]).square().mean(dim=1) + 1e-12).sqrt()
        blocks = self._pooled(last), self._pooled(before), mean, spread, patches.amax(dim=1)
        vectors = torch.cat([functional.normalize(block) for block in blocks], dim=1) / 2**0.5
        return vectors, attention.unflatten(1, grid), patches.unflatten(1, grid)

    @property
    def parts(self) -> tuple[int, ...]:
        """The widths of the parts of a vector."""
        if not self.attends:
            return (self(self.mean.new_zeros(1, 3, self.size, self.size))[0].shape[1],)
        width = self.network.embed_dim
        return 2 * width, 3 * width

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


def _patch_side(network: Any) -> int:
    return int(getattr(getattr(network, "patch_embed", None), "patch_size", (1,))[0])


def _set_size(network: Any, spec: EncoderSpec) -> int:
    """Fits the network to the nearest size that it can take, and returns that."""
    usual = network.pretrained_cfg["input_size"][-1]
    size = int(spec.size or (usual if usual <= _MAX_DEFAULT_SIDE else USUAL_SIDE))
    if hasattr(network, "set_input_size") and size != usual:
        size = whole_patches(size, _patch_side(network))
        network.set_input_size(img_size=(size, size))
    elif network.pretrained_cfg.get("fixed_input_size") and size != usual:
        if spec.size:
            raise InputError(f"{spec.name} works at {usual} pixels only. Leave out --image-size.")
        size = usual
    return size
