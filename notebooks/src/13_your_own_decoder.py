# %% [markdown]
# # 13 · Your own decoder
#
# **Our library has done the plumbing so far. Could you decode with nothing but torch and a network?**
#
# This is the course's final test, and it needs only Part 1. In two sittings of about 30 minutes you will write `generate` with a **KV cache**, run several prompts at once, and stream the text. You leave with one Python file that gives transformers' tokens.

# %% [markdown] zh="58db6ec5"
# # 13 · 你自己的解码器
#
# **到目前为止，杂活都由我们的库代劳。只靠 torch 和一个网络，你能自己解码吗？**
#
# 这是本课程的结业考试，只需要第一部分的知识。分上下两个半节，各约 30 分钟：你将写出带 **KV 缓存**的 `generate`，同时处理多个提示词，并流式输出文本。最后你会带走一个 Python 文件，它给出的词元与 transformers 相同。

# %% tags=["setup"]
import functools
import inspect
import os
import time

import torch

import decoding_lib as dl
from decoding_lib.exercises import check, save_as_file, yours_or_ours
from decoding_lib.views import batch_explorer, plots, table

MODEL = os.environ.get("DECODING_MODEL", "openai-community/gpt2")  # any causal model

# zh: # any causal model => # 任何因果语言模型都可以

# %% [markdown]
# ## First sitting: why read it all again?
#
# Lesson 00's loop hands the model the whole text at every step. But a language model is **causal**: what it works out for a token depends only on that token and those before it. So when the text grows, nothing that it worked out earlier changes.
#
# In each layer, a token leaves two vectors for later tokens to look at. Its **key** says what it can be found by, and its **value** is what it hands over when it is found. Keep those, and each step has only one token to read. That store is the **KV cache**.
#
# **Predict:** a prompt has 100 tokens, and you generate 100 more. How many tokens does the network read with a cache, and how many without?

# %% [markdown] zh="0bf52a82"
# ## 上半节：何必每次都从头读？
#
# 第 00 课的循环每一步都把整段文本交给模型。但语言模型是**因果的**（causal）：它为某个词元算出的东西，只取决于该词元和它之前的词元。所以文本变长时，先前算出的一切都不会变。
#
# 在每一层里，一个词元会留下两个向量供后面的词元查看。它的**键**（key）说明凭什么能找到它，它的**值**（value）是被找到时交出的内容。把这些保存下来，每一步就只需读一个词元。这个存储就是 **KV 缓存**。
#
# **先猜一猜：** 提示词有 100 个词元，你再生成 100 个。有缓存时网络要读多少个词元？没有缓存呢？

# %%
without = torch.arange(100, 200)  # how many it reads at each step
with_a_cache = torch.tensor([100] + [1] * 99)

plots.lines(
    range(1, 101),
    {"no cache": without.cumsum(0), "with a cache": with_a_cache.cumsum(0)},
    title="How many tokens has the network read so far?",
    x="tokens generated",
    y="tokens read",
    log="y",
)

# zh: # how many it reads at each step => # 每一步读多少个词元
# zh: "no cache" => "没有缓存"
# zh: "with a cache" => "有缓存"
# zh: "How many tokens has the network read so far?" => "网络至今读了多少词元？"
# zh: "tokens generated" => "已生成的词元数"
# zh: "tokens read" => "已读的词元数"

# %% [markdown]
# ??? Answer
#     199 with a cache, and 14,950 without. The first pass, over the prompt, is called **prefill**. Each later one reads a single token, and is called a **decode** step.
#
# `with_cache(network)` gives you a function to call in the network's place. It has a fresh cache, which grows by whatever you pass it.

# %% [markdown] zh="0e41d209"
# ??? 看答案
#     有缓存是 199 个，没有缓存是 14,950 个。第一次前向计算读入整个提示词，叫作**预填充**（prefill）。之后的每一次只读一个词元，叫作**解码**（decode）步。
#
# `with_cache(network)` 返回一个函数，用它来代替网络。它带有一个全新的缓存，你传给它什么，缓存就增加什么。

# %% include=["strategies.bare.with_cache"]
# zh: """The network with a fresh KV cache, which remembers all that it is given.""" => """带有全新 KV 缓存的网络，缓存会记住交给它的一切。"""
# zh: # Older versions of transformers, such as Colab's, have only the second name. => # 较旧的 transformers（例如 Colab 上的）只有第二个名字。
# zh keeps: "cache", "past_key_values"

# %% [markdown]
# ## Build it: greedy search with a cache
#
# Yield `count` greedy tokens after `prompt`, a list of ids. Ignore end-of-text for now. The network must read the prompt in one call, and each later token once.
#
# A network takes a tensor with a row of ids for each text, such as `torch.tensor([prompt])`. What it returns has `.logits`, of shape texts × positions × vocabulary. `check` tries your function on a tiny random GPT-2, and counts what it reads.
#
# ??? Hint 1
#     Keep a list of the tokens that the network has not read yet. What is in it at the first step? At the second?
#
# ??? Hint 2
#     Before the loop, `read = with_cache(network)`. In it, `read(torch.tensor([unread])).logits[0, -1]` are the logits after the last position. Then `unread` is just the new token, in a list.
#
# ??? Solution
#     {{solution cached_greedy}}

# %% [markdown] zh="d5605850"
# ## 动手实现：带缓存的贪心搜索
#
# `prompt` 是一个 id 列表。在它之后用 `yield` 交出 `count` 个贪心词元。暂时不管结束符。提示词要让网络一次读完，之后的每个词元只能让它读一次。
#
# 网络接收一个张量，每段文本占一行 id，例如 `torch.tensor([prompt])`。它的返回值带有 `.logits`，形状是 文本数 × 位置数 × 词表大小。`check` 会在一个很小的随机 GPT-2 上试你的函数，并统计它读了多少词元。
#
# ??? 提示 1
#     用一个列表记下网络还没读过的词元。第一步时里面有什么？第二步呢？
#
# ??? 提示 2
#     在循环之前写 `read = with_cache(network)`。循环里，`read(torch.tensor([unread])).logits[0, -1]` 就是最后一个位置之后的 logit。此后 `unread` 只是装着新词元的列表。
#
# ??? 答案
#     {{solution cached_greedy}}


# %%
def cached_greedy(network, prompt, count):
    raise NotImplementedError


cached_greedy = yours_or_ours(cached_greedy)
check(cached_greedy)

# zh: """Yield `count` greedy tokens. The network reads each token once.""" => """用贪心搜索交出 `count` 个词元。每个词元网络只读一次。"""

# %% [markdown]
# ## On GPT-2
#
# Our library's only jobs today are to fetch the files and to draw. The text comes from transformers' `network`.

# %% [markdown] zh="e8ed0b66"
# ## 在 GPT-2 上
#
# 今天我们的库只负责取文件和画图。文本来自 transformers 的 `network`。

# %%
model = dl.load_model(MODEL)
MODEL_FILES = model.folder  # for the transformers cell below

# zh: # for the transformers cell below => # 供下面的 transformers 单元格使用

# %%
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, logging

logging.disable_progress_bar()
name = globals().get("MODEL_FILES", "openai-community/gpt2")
tokenizer = AutoTokenizer.from_pretrained(name)
network = AutoModelForCausalLM.from_pretrained(name, dtype="float32").requires_grad_(False)

prompt = tokenizer.encode("The capital of France is")
whole = network(torch.tensor([prompt])).logits[0]
start = network(torch.tensor([prompt[:3]])).logits[0]
print("positions, vocabulary:", list(whole.shape))
print("Later tokens change nothing before them:", torch.allclose(whole[:3], start, atol=0.01))

# zh: "positions, vocabulary:" => "位置数、词表大小："
# zh: "Later tokens change nothing before them:" => "后面的词元不改变前面的结果："

# %% [markdown]
# That is causality at work, and it is why one pass scores every position: row 3 of a long text is what the model would have said after three tokens. (`requires_grad_(False)` says that we are not training.)
#
# Now your function, and the time that a token takes as the text grows.

# %% [markdown] zh="ab19f342"
# 这就是因果性的体现，也是一次前向计算能给每个位置打分的原因：长文本的第 3 行，正是模型读完三个词元时会给出的结果。（`requires_grad_(False)` 表示我们不是在训练。）
#
# 现在运行你的函数，再看看随着文本变长，一个词元要花多少时间。

# %%
print(tokenizer.decode(prompt + list(cached_greedy(network, prompt, 12))))


# %%
def milliseconds(action):
    start = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - start)


lengths, prefill, decode = [8, 32, 128, 512], [], []
for length in lengths:
    steps = cached_greedy(network, (prompt * length)[:length], 4)
    times = [milliseconds(functools.partial(next, steps, None)) for _ in range(4)]
    prefill.append(times[0])
    decode.append(min(times[1:]))

plots.lines(
    lengths,
    {"reading it all (prefill, or any step with no cache)": prefill, "one cached step": decode},
    title="What does the next token cost as the text grows?",
    x="tokens in the text",
    y="milliseconds",
    log="x",
)

# zh: "reading it all (prefill, or any step with no cache)" => "从头读一遍（预填充，或没有缓存的任何一步）"
# zh: "one cached step" => "带缓存的一步"
# zh: "What does the next token cost as the text grows?" => "文本变长，下一个词元要花多少时间？"
# zh: "tokens in the text" => "文本的词元数"
# zh: "milliseconds" => "毫秒"

# %% [markdown]
# A cached step grows little with the length, while reading it all gets steadily slower. Prefill is the pause before a chatbot's first word.
#
# Yet prefill is far cheaper *per token*. A pass has to fetch every weight from memory, whether it reads one token or hundreds. So a second prompt rides along almost free, which is the next sitting's idea.
#
# ### What the cache costs
#
# It holds a key and a value for each layer, each **head** (a layer has several, side by side) and each token. In GPT-2 that is 12 layers × 2 × 12 heads × 64 numbers × 4 bytes, or 73,728 bytes a token. Let us weigh one.

# %% [markdown] zh="47a0af5f"
# 带缓存的一步耗时随长度增长得很少，而从头读一遍则越来越慢。预填充就是聊天机器人说出第一个词之前的那段停顿。
#
# 不过按*每个词元*算，预填充要便宜得多。一次前向计算无论读一个词元还是几百个，都得把全部权重从内存里取一遍。所以第二个提示词几乎不增加开销，这正是下半节的思路。
#
# ### 缓存的代价
#
# 它为每一层、每个**注意力头**（head，一层里并排有好几个）和每个词元各存一个键和一个值。在 GPT-2 里，这是 12 层 × 2 × 12 个头 × 64 个数 × 4 字节，即每个词元 73,728 字节。我们来称一称。

# %%
read = with_cache(network)
(cache,) = read.keywords.values()  # the cache that it was made with
read(torch.tensor([prompt]))

print("texts, heads, tokens, numbers:", list(cache.layers[0].keys.shape))
size = sum(layer.keys.nbytes + layer.values.nbytes for layer in cache.layers)
print(
    f"{size // len(prompt):,} bytes a token, {size / len(prompt) * 1024 / 1e6:.0f} MB for 1,024"
)

# zh: # the cache that it was made with => # 创建它时带上的那个缓存
# zh: "texts, heads, tokens, numbers:" => "文本数、头数、词元数、每个向量的长度："
# zh: f"{size // len(prompt):,} bytes a token, {size / len(prompt) * 1024 / 1e6:.0f} MB for 1,024" => f"每个词元 {size // len(prompt):,} 字节，1,024 个词元共 {size / len(prompt) * 1024 / 1e6:.0f} MB"

# %% [markdown]
# ---
#
# **This is a good place for a break.** When you come back, run the cells above again first.
#
# ---
#
# ## Second sitting: several prompts at once
#
# Texts that go through the network together are a **batch**. A tensor's rows must be equally long, so we **pad** the shorter prompts with a filler id. It goes on the *left*, so that every row's last position is the one to continue. Two more tensors then keep the padding from mattering:
#
# | | ids | **mask**: is it real? | **positions** in its own text |
# |---|---|---|---|
# | `[5, 6, 7]` | 5 6 7 | 1 1 1 | 0 1 2 |
# | `[4]` | 0 0 4 | 0 0 1 | 0 0 0 |
#
# ### Build it: left padding
#
# Return `ids, mask, positions`: three tensors of whole numbers, with a row for each prompt. Padding is 0 in all three.
#
# ??? Hint 1
#     Build lists of lists first. How many zeros does each row start with? And can a real token have the id 0?
#
# ??? Hint 2
#     With `pad = [0] * (width - len(each))`, the three rows are `pad + each`, `pad + [1] * len(each)` and `pad + list(range(len(each)))`. `torch.tensor` takes a list of rows.
#
# ??? Solution
#     {{solution left_pad}}

# %% [markdown] zh="00bc61f0"
# ---
#
# **这里适合休息一下。** 回来时，请先重新运行上面的单元格。
#
# ---
#
# ## 下半节：同时处理多个提示词
#
# 一起送进网络的若干文本叫作一个**批**（batch）。张量的各行必须一样长，所以要用一个占位 id 来**填充**（pad）较短的提示词。填充放在*左边*，这样每一行的最后一个位置都是要续写的地方。再用两个张量让填充不起作用：
#
# | | id | **掩码**（mask）：是真词元吗？ | 在自己文本中的**位置** |
# |---|---|---|---|
# | `[5, 6, 7]` | 5 6 7 | 1 1 1 | 0 1 2 |
# | `[4]` | 0 0 4 | 0 0 1 | 0 0 0 |
#
# ### 动手实现：左填充
#
# 依次返回 `ids, mask, positions` 这三个整数张量，每个提示词占一行。三个张量里的填充都是 0。
#
# ??? 提示 1
#     先构造列表的列表。每一行开头有几个 0？真实词元的 id 可能是 0 吗？
#
# ??? 提示 2
#     设 `pad = [0] * (width - len(each))`，三行分别是 `pad + each`、`pad + [1] * len(each)` 和 `pad + list(range(len(each)))`。`torch.tensor` 接收由各行组成的列表。
#
# ??? 答案
#     {{solution left_pad}}


# %%
def left_pad(prompts):
    raise NotImplementedError


left_pad = yours_or_ours(left_pad)
check(left_pad)

# zh: """(ids, mask, positions), each with a row for each prompt. Padding is 0 in all three.""" => """返回（id、掩码、位置），每个提示词各占一行。三者中的填充都是 0。"""

# %% [markdown]
# ### Build it: generate
#
# Put the two together. At most `limit` times, yield a list with one token for each prompt:
#
# 1. **Score** with one call, `read(ids, attention_mask=mask, position_ids=positions)`. As before, `read = with_cache(network)` is made once, and must see each token once.
# 2. **Choose** with `choose(row)`, where `row` is one text's logits. A text that has already given `end_id` gives `end_id` at every later step.
# 3. **Yield** the list, and **stop** if every text has now ended.
# 4. **Move on.** `ids` and `positions` now cover only the new tokens, in one column, and each row's position goes up by 1. But `mask` covers the cache too, so it *grows* by a column of ones.
#
# `torch.cat([a, b], -1)` joins two tensors side by side, and `[:, None]` stands a row of numbers in a column.
#
# ??? Hint 1
#     Start from `cached_greedy`, and get one prompt working first. After a step, what are the shapes of the three tensors? Keep a list that says which texts have ended.
#
# ??? Hint 2
#     `.logits[:, -1]` has a row for each text. After yielding, `ids = torch.tensor(tokens)[:, None]`, `positions = positions[:, -1:] + 1`, and `mask = torch.cat([mask, torch.ones_like(ids)], -1)`.
#
# ??? Solution
#     {{solution generate}}

# %% [markdown] zh="40cff5d5"
# ### 动手实现：generate
#
# 把两者合起来。最多进行 `limit` 次，每次用 `yield` 交出一个列表，每个提示词对应一个词元：
#
# 1. **打分**：调用一次 `read(ids, attention_mask=mask, position_ids=positions)`。和前面一样，`read = with_cache(network)` 只创建一次，每个词元只能让它读一次。
# 2. **选择**：用 `choose(row)`，其中 `row` 是一段文本的 logit。已经交出过 `end_id` 的文本不再选择，之后每一步都交出 `end_id`。
# 3. **交出**这个列表；如果每段文本都已结束，就**停止**。
# 4. **前进。** 此时 `ids` 和 `positions` 只涵盖新词元，只有一列，而且每一行的位置都加 1。但 `mask` 还要涵盖缓存，所以它要*增加*一列 1。
#
# `torch.cat([a, b], -1)` 把两个张量左右拼接，`[:, None]` 把一行数字竖成一列。
#
# ??? 提示 1
#     从 `cached_greedy` 改起，先让一个提示词能跑通。走完一步后，三个张量的形状各是什么？用一个列表记下哪些文本已经结束。
#
# ??? 提示 2
#     `.logits[:, -1]` 中每段文本占一行。`yield` 之后，`ids = torch.tensor(tokens)[:, None]`，`positions = positions[:, -1:] + 1`，`mask = torch.cat([mask, torch.ones_like(ids)], -1)`。
#
# ??? 答案
#     {{solution generate}}


# %%
def generate(network, prompts, choose, limit, end_id):
    raise NotImplementedError


generate = yours_or_ours(generate)
check(generate)

# zh: """At each step, yield a token for each prompt. A text that has ended repeats end_id.""" => """每一步为每个提示词交出一个词元。已结束的文本重复 end_id。"""
# zh: # it covers the cache too => # 它还要涵盖缓存

# %% [markdown]
# The explorer shows what your `generate` hands the network at each step, for one prompt a line. Then leave out the mask, or the positions. Which prompt is never affected, and why?

# %% [markdown] zh="82783e07"
# 交互面板显示你的 `generate` 在每一步交给网络的内容，每行一个提示词。然后试着去掉掩码，或者去掉位置。哪个提示词始终不受影响？为什么？

# %%
TEXTS = ["The old lighthouse keeper opened the door and", "My name is", "One, two, three,"]

batch_explorer(model, network, "\n".join(TEXTS), generate)

# zh keeps: "The old lighthouse keeper opened the door and", "My name is", "One, two, three,"

# %% [markdown]
# ## Where it breaks
#
# **Padding fails silently.** Without the mask, a short prompt reads the filler as text. Without the positions, it seems to start in the middle of a page, which matters to GPT-2. (SmolLM2 goes only by the distances between tokens, and does not notice.) Neither raises an error, and the longest prompt, which has no padding, stays right. So test a batch against each prompt by itself.
#
# **Printing each token as it comes** is called **streaming**, and it has two traps. A token can be half a character (lesson 00). And a **stop string**, a text at which you want to end, can span several tokens.

# %% [markdown] zh="faafdc8f"
# ## 哪里会出问题
#
# **填充出错时悄无声息。** 没有掩码，短提示词会把占位符当成文本来读。没有位置，它就像是从一页的中间开始的，这对 GPT-2 有影响。（SmolLM2 只看词元之间的距离，察觉不到。）两种情况都不报错，而最长的提示词没有填充，结果依然正确。所以要拿每个提示词单独运行的结果来检验批处理。
#
# **每生成一个词元就打印出来**叫作**流式输出**（streaming），它有两个陷阱。一个词元可能只是半个字符（第 00 课）。而**停止字符串**，即你希望在那里结束的一段文字，可能跨越好几个词元。（下例中 `Q:` 表示提问，`A:` 表示回答，我们想在下一个提问开始之前停下。）

# %%
STOP = "\nQ:"
reply = tokenizer.encode("A: 你好!\nQuite so.\nQ: And", add_special_tokens=False)
print([tokenizer.decode([token]) for token in reply])

# %% [markdown]
# Once a piece is on the screen you cannot take it back. So decode *all* the ids so far, and show only the part that is safe.
#
# ### Build it: what is safe to show
#
# If `stop` is in `text`, return what comes before it. If not, hold back any `"\ufffd"` (�) at the end, and then the longest ending that could be the start of `stop`.
#
# ??? Hint 1
#     With the stop string `"\nQ:"`, may you show the end of `"Yes.\nQ"`? Of `"Yes.\nQuite"`? Try the endings one by one, longest first.
#
# ??? Hint 2
#     `text.rstrip("\ufffd")` drops the half characters. For each `start`, if `stop.startswith(text[start:])`, return `text[:start]`.
#
# ??? Solution
#     {{solution safe_text}}

# %% [markdown] zh="32f1dfca"
# 一段文字一旦显示在屏幕上，就收不回来了。所以要把到目前为止的*全部* id 解码，只显示其中安全的部分。
#
# ### 动手实现：哪些可以放心显示
#
# 如果 `text` 里有 `stop`，返回它之前的部分。否则，先去掉末尾所有的 `"\ufffd"`（�）；如果剩下的文本以 `stop` 的某个前缀结尾，再去掉最长的那个前缀。
#
# ??? 提示 1
#     停止字符串是 `"\nQ:"` 时，`"Yes.\nQ"` 的结尾能显示吗？`"Yes.\nQuite"` 呢（Quite 只是一个碰巧以 Q 开头的单词）？从最长的结尾开始，逐个尝试。
#
# ??? 提示 2
#     `text.rstrip("\ufffd")` 去掉半个字符。对每个 `start`，如果 `stop.startswith(text[start:])`，就返回 `text[:start]`。
#
# ??? 答案
#     {{solution safe_text}}


# %%
def safe_text(text, stop):
    raise NotImplementedError


safe_text = yours_or_ours(safe_text)
check(safe_text)

# zh: """The part of a growing text that no later token can change, or turn into the stop string.""" => """不断变长的文本中，后续词元既改不了、也不会把它变成停止字符串的那部分。"""

# %% [markdown]
# `stream` yields each new safe piece. It takes tokens only as it needs them, so ending it ends `generate` too.

# %% [markdown] zh="cea426c8"
# `stream` 逐段交出新的安全文本。它只在需要时才取词元，所以它一结束，`generate` 也随之结束。


# %%
def stream(tokenizer, tokens, stop):
    ids, text, shown = [], "", ""
    for token in tokens:
        ids.append(token)
        text = tokenizer.decode(ids, skip_special_tokens=True)
        safe = safe_text(text, stop)
        yield safe[len(shown) :]
        shown = safe
        if stop in text:
            return
    yield text[len(shown) :]  # it has ended, so what we held back was only text


print(list(stream(tokenizer, reply, STOP)))


def likeliest(logits):
    return int(logits.argmax())


END = tokenizer.eos_token_id
quiz = tokenizer.encode("Q: Capital of France?\nA: Paris.\nQ: Capital of Italy?\nA:")
steps = generate(network, [quiz], likeliest, 30, END)
for piece in stream(tokenizer, (tokens[0] for tokens in steps), STOP):
    print(piece, end="")

# zh: # it has ended, so what we held back was only text => # 已经结束了，可见扣下的只是普通文本

# %% [markdown]
# The empty pieces are the moments when it held back. `"\nQuite"` was let go as soon as it could no longer be the stop string.
#
# ## The same in transformers
#
# The final test: a padded batch through `network.generate`, and through yours.

# %% [markdown] zh="62fd35c1"
# 那些空的片段就是它暂时扣下内容的时刻。`"\nQuite"` 一旦不可能再是停止字符串，就立刻被放行了。
#
# ## 在 transformers 中
#
# 结业考试：把一个填充过的批分别交给 `network.generate` 和你的 `generate`。

# %%
tokenizer.pad_token = tokenizer.eos_token
inputs = tokenizer(TEXTS, padding=True, padding_side="left", return_tensors="pt")
output = network.generate(**inputs, do_sample=False, max_new_tokens=12, pad_token_id=END)

steps = generate(network, tokenizer(TEXTS).input_ids, likeliest, 12, END)
yours = [list(row) for row in zip(*steps)]  # from a list for each step to one for each text
print("Same ids:", output[:, inputs.input_ids.shape[1] :].tolist() == yours)
table(["prompt", "continuation"], [[t, tokenizer.decode(row)] for t, row in zip(TEXTS, yours)])

# zh: # from a list for each step to one for each text => # 从每步一个列表，变成每段文本一个列表
# zh: "Same ids:" => "id 相同："
# zh: "prompt" => "提示词"
# zh: "continuation" => "续写"

# %% [markdown]
# Once your versions pass, this saves them beside the lesson. For sampling, pass a `choose` made from your filters and your draw.

# %% [markdown] zh="466ba483"
# 你的各个版本都通过之后，这个单元格会把它们保存在本课旁边。想要采样，就用你的过滤器和抽取函数拼出一个 `choose` 传进去。

# %% tags=["nbval-ignore-output"]
print(save_as_file("my_decoder", generate, stream, likeliest))

# zh keeps: "my_decoder"

# %% [markdown]
# ## Exercises
#
# ### Find the bug: beams with the wrong past · 10 min · medium
#
# The cache has a row for each beam. After pruning, new beam `i` is old beam `parents[i]` with `tokens[i]` added. This should return the new beams' logits. It is right only while each beam keeps its row.
#
# ??? Hint
#     If both survivors come from beam 1, whose keys and values should row 0 hold? A cache has a method `reorder_cache(rows)`, which takes a tensor.
#
# ??? Solution
#     {{solution after_pruning}}
#
#     That copies the whole cache at every step. Our library and engines such as vLLM avoid it, by letting beams point to a shared past.

# %% [markdown] zh="5763609d"
# ## 练习
#
# ### 找错：记错了过去的束 · 10 分钟 · 中等
#
# 缓存里每个束占一行。剪枝之后，新的第 `i` 个束是旧的第 `parents[i]` 个束加上 `tokens[i]`。这个函数应该返回新束的 logit。只有每个束都留在原来那一行时，它才是对的。
#
# ??? 提示
#     如果两个幸存者都来自束 1，第 0 行该存谁的键和值？缓存有一个方法 `reorder_cache(rows)`，它接收一个张量。
#
# ??? 答案
#     {{solution after_pruning}}
#
#     这样每一步都要复制整个缓存。我们的库和 vLLM 之类的引擎让各个束指向共享的过去，从而避免了复制。

# %% bug="after_pruning"
check(after_pruning)

# %% [markdown]
# ### Experiment: how many chats fit? · 5 min · easy
#
# Return how many whole texts of `tokens` tokens have room for their caches in `memory` bytes, at 4 bytes a number. Once it passes, the cell fills 8 GB. Guess first.
#
# ??? Hint
#     Work out one text's bytes as we did for GPT-2. `//` divides and rounds down.
#
# ??? Solution
#     {{solution texts_that_fit}}
#
#     For long texts the cache, and not the weights, sets how many people a server can answer at once. That is why newer models let several heads share their keys and values.

# %% [markdown] zh="ee5ff623"
# ### 做实验：能装下多少段对话？ · 5 分钟 · 简单
#
# 每个数占 4 字节。返回 `memory` 字节能装下多少段长度为 `tokens` 的完整文本的缓存。通过之后，单元格会把 8 GB 装满。先猜一猜。
#
# ??? 提示
#     像我们对 GPT-2 那样算出一段文本的字节数。`//` 是除法并向下取整。
#
# ??? 答案
#     {{solution texts_that_fit}}
#
#     文本很长时，决定一台服务器能同时回答多少人的是缓存，而不是权重。所以较新的模型让几个头共用键和值。


# %%
def texts_that_fit(layers, heads, size, tokens, memory):
    raise NotImplementedError


verdict = check(texts_that_fit)
if verdict.passed:
    for label, shape in [
        ("GPT-2, 1,024 tokens", (12, 12, 64, 1024)),
        ("32 layers of 32 heads of 128, 4,096 tokens", (32, 32, 128, 4096)),
        ("the same, with 8 heads of keys and values", (32, 8, 128, 4096)),
    ]:
        print(f"{label}: {texts_that_fit(*shape, 8 * 10**9)}")
verdict

# zh: "GPT-2, 1,024 tokens" => "GPT-2，1,024 个词元"
# zh: "32 layers of 32 heads of 128, 4,096 tokens" => "32 层，每层 32 个头，每个头 128 个数，4,096 个词元"
# zh: "the same, with 8 heads of keys and values" => "同上，但键和值只有 8 个头"
# zh: f"{label}: {texts_that_fit(*shape, 8 * 10**9)}" => f"{label}：{texts_that_fit(*shape, 8 * 10**9)} 段"

# %% [markdown]
# ## Test yourself
#
# ??? Does a KV cache change the text?
#     No, except through rounding. It stores what would have been worked out again.
#
# ??? You change the first word of a long prompt. How much of its cache can you reuse?
#     None. Past the first layer, every later key and value depends on that word. So put what changes at the end of a prompt.
#
# ??? Why not pad on the right?
#     A short prompt's last position would then be a filler, and its logits would continue that.
#
# ## Recap
#
# - A causal model never revises its past, so a cache lets each step read one token.
# - A batch needs left padding, a mask and positions. Getting them wrong raises no error.
# - To stream, decode all the ids, and hold back half characters and half stop strings.
#
# **Source:** transformers' `cache_utils.py` and `generation/utils.py`.

# %% [markdown] zh="932f3a6f"
# ## 自测
#
# ??? KV 缓存会改变文本吗？
#     不会，除非因为舍入。它只是存下了本来要重算的东西。
#
# ??? 你改了一个长提示词的第一个词。它的缓存还能复用多少？
#     一点也不能。从第二层起，后面的每个键和值都依赖于那个词。所以要把会变的内容放在提示词的末尾。
#
# ??? 为什么不在右边填充？
#     那样短提示词的最后一个位置就是占位符，它的 logit 续写的也是占位符。
#
# ## 小结
#
# - 因果模型从不修改自己的过去，所以有了缓存，每一步只需读一个词元。
# - 批处理需要左填充、掩码和位置。弄错了也不会报错。
# - 流式输出时，要解码全部 id，并扣下半个字符和半个停止字符串。
#
# **来源：** transformers 的 `cache_utils.py` 和 `generation/utils.py`。
