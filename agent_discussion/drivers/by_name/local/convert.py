"""Llama-architecture safetensors to an 8-bit GGUF, with one tensor in memory at a time."""

import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from ....errors import InputError

DESCRIPTIONS = ("config.json", "tokenizer.json", "tokenizer_config.json")

_STORED = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
_VALUES_AT_ONCE = 1 << 20
# How a tokenizer splits text before merging, to llama.cpp's name for that.
_SPLITTERS = {("Digits", "ByteLevel"): "smollm", ("ByteLevel",): "gpt-2"}


@dataclass(frozen=True)
class _Tensor:
    """Where one array of weights stands in a safetensors file."""

    name: str
    file: Path
    offset: int
    dtype: str
    shape: tuple[int, ...]

    @property
    def kind(self) -> gguf.GGMLQuantizationType:
        blocks = len(self.shape) == 2 and self.shape[1] % 32 == 0
        return gguf.GGMLQuantizationType.Q8_0 if blocks else gguf.GGMLQuantizationType.F32

    def encode(self, heads: int | None) -> NDArray[Any]:
        values = np.fromfile(self.file, _STORED[self.dtype], math.prod(self.shape), offset=self.offset)
        if heads:
            # Rotary embeddings pair a head's two halves in transformers, and neighbouring rows in llama.cpp.
            values = values.reshape(heads, 2, -1, self.shape[1]).swapaxes(1, 2)
        rows = values.reshape(-1, self.shape[-1])
        pieces = np.array_split(rows, min(len(rows), 1 + rows.size // _VALUES_AT_ONCE))
        return np.concatenate([gguf.quantize(self._widen(piece), self.kind) for piece in pieces])

    def _widen(self, values: NDArray[Any]) -> NDArray[np.float32]:
        if self.dtype == "BF16":  # numpy has no such type: it is the upper half of a float32
            return (values.astype(np.uint32) << 16).view(np.float32)
        return values.astype(np.float32)


class Llama:
    """A model's description. Reading it refuses what cannot be converted, before any weights are downloaded."""

    def __init__(self, name: str, files: Mapping[str, Path]) -> None:
        self.name = name
        self.config, self.tokenizer, self.chat = (json.loads(files[file].read_bytes()) for file in DESCRIPTIONS)
        config = self.config
        self.rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
        split = self.tokenizer.get("pre_tokenizer") or {}
        self.splitter = _SPLITTERS.get(tuple(step.get("type") for step in split.get("pretokenizers", [split])), "")
        if config.get("model_type") != "llama":
            raise self._refusal(f"its architecture is {config.get('model_type')}, not llama")
        if self.rope.get("rope_type", self.rope.get("type", "default")) != "default":
            raise self._refusal("it scales its rotary embeddings")
        if config.get("attention_bias") or config.get("quantization_config"):
            raise self._refusal("its weights are quantized or have biases")
        if not self.splitter:
            raise self._refusal("its tokenizer is not of the GPT-2 or SmolLM kind")
        if not isinstance(self.chat.get("chat_template"), str):
            raise self._refusal("its tokenizer_config.json has no chat template")

    def _refusal(self, why: str) -> InputError:
        return InputError(f"{self.name} cannot be converted: {why}. Name a GGUF of it instead: local:PATH.gguf.")

    def convert(self, shards: Sequence[Path], target: Path, progress: Callable[[float], None]) -> None:
        tensors = [tensor for shard in shards for tensor in _tensors(shard)]
        names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, self.config["num_hidden_layers"])
        writer = gguf.GGUFWriter(target, "llama")
        heads = self._describe(writer)
        self._add_vocabulary(writer)
        for tensor in tensors:
            name = names.get_name(tensor.name, try_suffixes=(".weight",))
            if name is None or tensor.dtype not in _STORED:
                raise self._refusal(f"its tensor {tensor.name} ({tensor.dtype}) is of an unknown kind")
            size = math.prod(gguf.quant_shape_to_byte_shape(tensor.shape, tensor.kind))
            writer.add_tensor_info(name, tensor.shape, np.dtype(np.float32), size, tensor.kind)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for done, tensor in enumerate(tensors):
            progress(done / len(tensors))
            writer.write_tensor_data(tensor.encode(heads.get(tensor.name.split(".")[-2])))
        writer.close()

    def _describe(self, writer: gguf.GGUFWriter) -> dict[str, int]:
        """Returns the number of heads in each projection that is rotated."""
        config = self.config
        heads = config["num_attention_heads"]
        key_heads = config.get("num_key_value_heads") or heads
        width = config.get("head_dim") or config["hidden_size"] // heads
        writer.add_name(self.name)
        writer.add_block_count(config["num_hidden_layers"])
        writer.add_context_length(config["max_position_embeddings"])
        writer.add_embedding_length(config["hidden_size"])
        writer.add_feed_forward_length(config["intermediate_size"])
        writer.add_head_count(heads)
        writer.add_head_count_kv(key_heads)
        writer.add_key_length(width)
        writer.add_value_length(width)
        writer.add_rope_dimension_count(width)
        writer.add_rope_freq_base(self.rope.get("rope_theta") or config.get("rope_theta", 10_000))
        writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
        return {"q_proj": heads, "k_proj": key_heads}

    def _add_vocabulary(self, writer: gguf.GGUFWriter) -> None:
        model = self.tokenizer["model"]
        size = self.config["vocab_size"]
        tokens, kinds = [f"[unused {number}]" for number in range(size)], [gguf.TokenType.UNUSED] * size
        for token, number in model["vocab"].items():
            tokens[number], kinds[number] = token, gguf.TokenType.NORMAL
        for added in self.tokenizer["added_tokens"]:
            tokens[added["id"]] = added["content"]
            kinds[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(self.splitter)
        writer.add_token_list(tokens)
        writer.add_token_types(kinds)
        writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in model["merges"]])
        for key, add in (("bos_token_id", writer.add_bos_token_id), ("eos_token_id", writer.add_eos_token_id)):
            if (ids := self.config.get(key)) is not None:
                add(ids[-1] if isinstance(ids, list) else ids)
        writer.add_add_bos_token(bool(self.chat.get("add_bos_token")))
        writer.add_chat_template(self.chat["chat_template"])


def _tensors(shard: Path) -> Iterator[_Tensor]:
    with shard.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(length))
    for name, entry in header.items():
        if name != "__metadata__" and not name.endswith(".inv_freq"):  # llama.cpp works the frequencies out itself
            yield _Tensor(name, shard, 8 + length + entry["data_offsets"][0], entry["dtype"], tuple(entry["shape"]))
