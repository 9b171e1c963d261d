"""Tiny random networks, and the plain computations that the library is compared with."""

from html.parser import HTMLParser
from pathlib import Path

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

from decoding_lib.models.pretrained import PretrainedModel

ROOT = Path(__file__).resolve().parent.parent
GPT2, SMOL = "openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M"
VOCABULARY = 12  # so small that end-of-text comes up all the time

COMMON = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 64,
}
WINDOW = {"use_sliding_window": True, "sliding_window": 4, "max_window_layers": 1}
KINDS = {
    "gpt2": (
        "gpt2",
        {
            "n_embd": 32,
            "n_layer": 2,
            "n_head": 4,
            "n_positions": 64,
            "tie_word_embeddings": False,
        },
    ),
    "llama": ("llama", COMMON),
    "qwen2": ("qwen2", COMMON),
    "qwen3": ("qwen3", COMMON | {"head_dim": 16}),
    "sliding qwen2": ("qwen2", COMMON | WINDOW),
    "sliding mistral": ("mistral", COMMON | {"sliding_window": 4}),
    "soft-capped gemma2": (
        "gemma2",
        COMMON | {"head_dim": 8, "sliding_window": 4, "final_logit_softcapping": 2.0},
    ),
    "hybrid lfm2": ("lfm2", COMMON | {"layer_types": ["conv", "full_attention"]}),
    "alibi bloom": ("bloom", {"hidden_size": 32, "n_layer": 2, "n_head": 4}),
}


def tiny_tokenizer():
    core = Tokenizer(models.WordLevel({chr(ord("a") + i): i for i in range(VOCABULARY)}, "a"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core)


def tiny_network(kind, ends=(1,), seed=0, vocab_size=VOCABULARY):
    """The same arguments give the same weights."""
    model_type, sizes = KINDS[kind]
    ids = {"bos_token_id": 0, "eos_token_id": list(ends), "pad_token_id": 0}
    config = transformers.AutoConfig.for_model(
        model_type, vocab_size=vocab_size, initializer_range=0.2, **ids, **sizes
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return (
            transformers.AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)
        )


def tiny_model(kind, device="cpu", **options):
    return PretrainedModel(tiny_network(kind, **options).to(device), tiny_tokenizer())


def plain_logits(network, sequences):
    return torch.stack(
        [network(torch.tensor([s]), use_cache=False).logits[0, -1] for s in sequences]
    )


def kept(logits):
    return logits.isfinite().nonzero()[:, 0].tolist()


def ids_of(results):
    return [result.token_ids for result in results]


class Page(HTMLParser):
    """HTML as a reader sees it: its text, and apart from that its table rows and its code."""

    def __init__(self, html):
        super().__init__()
        self.text, self.tags, self.titles, self.rows, self.code = "", set(), [], [], []
        self.inside = None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.titles += [value for name, value in attributes if name == "title"]
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th", "code"):
            self.inside = self.code if tag == "code" else self.rows[-1]
            self.inside.append("")

    def handle_endtag(self, tag):
        if tag in ("td", "th", "code"):
            self.inside = None

    def handle_data(self, data):
        self.text += data
        if self.inside:
            self.inside[-1] += data
