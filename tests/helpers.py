"""Tiny random networks, and the plain computations that the library is compared with."""

from html.parser import HTMLParser
from pathlib import Path

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

from decoding_lib.models.pretrained import PretrainedModel

ROOT = Path(__file__).resolve().parent.parent
GPT2, SMOL = "openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M"
T5 = "google-t5/t5-small"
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
T5_SIZES = {"d_model": 32, "d_kv": 6, "d_ff": 48, "num_layers": 2, "num_heads": 4}
T5_SIZES |= {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 12}
BART_SIZES = {"d_model": 32, "max_position_embeddings": 64, "init_std": 0.4} | {
    f"{half}_{name}": size
    for half in ["encoder", "decoder"]
    for name, size in {"layers": 2, "attention_heads": 4, "ffn_dim": 48}.items()
}
SEQ2SEQ = {
    "t5": ("t5", T5_SIZES),
    "gated t5": (
        "t5",
        T5_SIZES | {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False},
    ),
    "bart": ("bart", BART_SIZES | {"forced_eos_token_id": None}),
    "marian": ("marian", BART_SIZES | {"forced_eos_token_id": None}),
}


def tiny_tokenizer():
    core = Tokenizer(models.WordLevel({chr(ord("a") + i): i for i in range(VOCABULARY)}, "a"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core)


def tiny_network(kind, ends=(1,), seed=0, vocab_size=VOCABULARY, **flags):
    """The same arguments give the same weights."""
    model_type, sizes = (KINDS | SEQ2SEQ)[kind]
    ids = {"bos_token_id": 0, "eos_token_id": list(ends), "pad_token_id": 0}
    maker = transformers.AutoModelForCausalLM
    if kind in SEQ2SEQ:
        maker, ids["decoder_start_token_id"] = transformers.AutoModelForSeq2SeqLM, 0
    config = transformers.AutoConfig.for_model(
        model_type, vocab_size=vocab_size, initializer_range=0.2, **ids, **sizes | flags
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return maker.from_config(config).eval().requires_grad_(False)


def their_ids(network, prompt, **settings):
    """The new tokens from transformers' generate, up to each text's end."""
    ids, ends = torch.tensor([prompt]), {1} if network.config.is_encoder_decoder else {}
    output = network.generate(ids, attention_mask=torch.ones_like(ids), **settings)
    rows = output[:, 1 if ends else len(prompt) :].tolist()
    return [row[: next((i + 1 for i, t in enumerate(row) if t in ends), None)] for row in rows]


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
