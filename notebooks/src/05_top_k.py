# %% [markdown]
# # 05 · Top-k sampling
#
# **A low temperature shrinks the tail, but never removes it. Why not cut it off?**
#
# **Top-k** keeps the $k$ likeliest tokens and samples among those. The stories that made GPT-2 famous were written this way, with $k = 40$.
#
# In about 35 minutes you will build the cut, combine it with temperature, and see why no one $k$ fits a whole sentence.

# %% [markdown] zh="12f2a3e6"
# # 05 · Top-k 采样
#
# **低温能缩小尾部，却永远去不掉它。为什么不直接把它剪掉？**
#
# **Top-k** 保留概率最大的 $k$ 个词元，只在它们中间采样。让 GPT-2 成名的那些故事就是这样写出来的，当时取 $k = 40$。
#
# 在大约 35 分钟里，你会实现这种截断，把它和温度结合起来，并看到为什么没有哪个 $k$ 能适合一整句话。

# %% tags=["setup"]
import os
from functools import partial

import torch

import decoding_lib as dl
from decoding_lib.exercises import check, yours_or_ours
from decoding_lib.filters import temperature
from decoding_lib.strategies import greedy, sample
from decoding_lib.views import filter_explorer, plots, slider, stops, table

MODEL = os.environ.get("DECODING_MODEL", "openai-community/gpt2")  # any causal model

# zh: # any causal model => # 任何因果语言模型都可以

# %% [markdown]
# ## Cut, renormalise, draw
#
# After the cut, the kept probabilities add up to less than 1. To **renormalise** them is to divide each by their total:
#
# $$p'_i = \frac{p_i}{\sum_{j \in \text{top } k} p_j} \quad \text{for the top } k, \qquad p'_i = 0 \quad \text{for the others}$$
#
# **Predict:** with $k = 3$, does each of the three kept jobs get one third?

# %% [markdown] zh="19b4e9f4"
# ## 截断、重新归一化、抽取
#
# 截断之后，留下的概率加起来不到 1。**重新归一化**（renormalise）就是把每一项除以它们的总和：
#
# $$p'_i = \frac{p_i}{\sum_{j \in \text{top } k} p_j} \quad \text{（前 } k \text{ 名）} \qquad p'_i = 0 \quad \text{（其余）}$$
#
# **先猜一猜：** $k = 3$ 时，留下的三个职业（Engineer“工程师”、Doctor“医生”和 Lawyer“律师”）是各占三分之一吗？

# %%
toy = dl.load_toy("dream")
DREAM = "I have a dream of being a"
jobs = dl.next_tokens(toy, DREAM)  # likeliest first

kept = dict(list(jobs.items())[:3])
mass = sum(kept.values())
print(f"{jobs}\nkept mass: {mass:.2f}")
{job: round(prob / mass, 3) for job, prob in kept.items()}

# zh: # likeliest first => # 最可能的在前
# zh: f"{jobs}\nkept mass: {mass:.2f}" => f"{jobs}\n保留的概率质量：{mass:.2f}"

# %% [markdown]
# ??? Answer
#     No: they keep their proportions, and the draw is still by weight.
#
# ## Build it: the filter
#
# On logits this is even simpler. Set the losers to `-torch.inf`: since $e^{-\infty} = 0$, softmax does the renormalising. This is called **masking**.
#
# Return new logits in which the best `k` stay as they are, each in its own place, and the others are masked. If `k` is 0, or more than there are tokens, all of them stay. Tokens that tie for place `k` may all stay.
#
# Some torch that may help: `logits.argsort(descending=True)` lists the ids, best first. `row = logits.clone()` makes a copy, and `row[ids] = 0` sets several entries at once.
#
# ??? Hint 1
#     One number decides every token's fate. Which, and how would you find it in a sorted list?
#
# ??? Hint 2
#     `logits.topk(k).values` holds the `k` highest logits, highest first. A comparison such as `logits < 2` gives `True` or `False` for each token, and `logits.masked_fill(that, -torch.inf)` is a copy with the `True` ones masked.
#
# ??? Solution
#     {{solution top_k}}

# %% [markdown] zh="0d2c65c4"
# ??? 看答案
#     不是：它们保持原来的比例，抽取仍然按权重进行。
#
# ## 动手实现：过滤器
#
# 在 logit 上做这件事更简单。把落选者设为 `-torch.inf` 即可：因为 $e^{-\infty} = 0$，softmax 会替我们重新归一化。这叫**掩码**（masking）。
#
# 返回新的 logit：最好的 `k` 个保持不变，各在原位，其余的都掩掉。如果 `k` 是 0，或者超过了词元的总数，就全部保留。并列第 `k` 名的词元可以都保留。
#
# 几个可能用得上的 torch 写法：`logits.argsort(descending=True)` 按从好到差的顺序列出 id。`row = logits.clone()` 得到一个副本，`row[ids] = 0` 一次设置多个元素。
#
# ??? 提示 1
#     有一个数决定了所有词元的去留。是哪个数？在排好序的列表里怎样找到它？
#
# ??? 提示 2
#     `logits.topk(k).values` 是最高的 `k` 个 logit，从高到低排列。`logits < 2` 这样的比较会给每个词元一个 `True` 或 `False`，而 `logits.masked_fill(比较结果, -torch.inf)` 返回一个副本，其中为 `True` 的都被掩掉。
#
# ??? 答案
#     {{solution top_k}}


# %%
def top_k(logits, k):
    raise NotImplementedError


top_k = yours_or_ours(top_k)
check(top_k)

# zh: """Keep the k likeliest tokens, and any that tie with the last. k = 0 turns it off.""" => """保留概率最大的 k 个词元，以及与最后一个并列的。k = 0 表示关闭。"""
# zh: # the k-th highest logit => # 第 k 高的 logit

# %%
plots.distributions(
    toy,
    {f"k = {k}": dl.peek(toy, DREAM, [partial(top_k, k=k)]) for k in [1, 3, 5]},
    title="Who gets the mass that is removed?",
)

# zh: "Who gets the mass that is removed?" => "被移除的概率质量归了谁？"

# %% [markdown]
# With $k = 3$, Alien is not just unlikely but impossible. The two ends are old friends: $k = 1$ is greedy search, and $k$ equal to the vocabulary's size is plain sampling.
#
# ## On GPT-2
#
# First, those two ends on a real model.

# %% [markdown] zh="9570a865"
# $k = 3$ 时，Alien（外星人）不只是不太可能，而是不可能。两个极端都是老朋友：$k = 1$ 是贪心搜索，$k$ 等于词表大小则是普通的采样。
#
# ## 在 GPT-2 上
#
# 先在真实的模型上验证这两个极端。

# %%
model = dl.load_model(MODEL)
MODEL_FILES = model.folder  # for the transformers cell below


def text_after(text, *filters, seed=0):
    return dl.run(sample, model, text, max_new_tokens=24, filters=filters, seed=seed)


one, every = partial(top_k, k=1), partial(top_k, k=model.vocab_size)
print(
    "k = 1 is greedy:",
    text_after(DREAM, one).text == dl.run(greedy, model, DREAM, max_new_tokens=24).text,
)
print(
    "k = vocabulary is plain sampling:", text_after(DREAM, every).text == text_after(DREAM).text
)

# zh: # for the transformers cell below => # 供下面的 transformers 单元格使用
# zh: "k = 1 is greedy:" => "k = 1 就是贪心搜索："
# zh: "k = vocabulary is plain sampling:" => "k = 词表大小就是普通的采样："

# %% [markdown]
# Here is the sample that derailed in lesson 01, then the same seed with $k = 40$.

# %% [markdown] zh="b726791d"
# 下面是第 01 课里跑偏的那个样本，以及同一个种子在 $k = 40$ 时的结果。（提示词意为“我梦想成为一名……”。前者接的是“喜剧演员，而且我得嘲笑塞尔达……”，后者是“导演，而且我必须做到……”。）

# %%
dl.compare(
    {
        "no cut": text_after(DREAM, seed=1),
        "k = 40": text_after(DREAM, partial(top_k, k=40), seed=1),
    }
)

# zh: "no cut" => "不截断"

# %% [markdown]
# "Zelda" is out of reach now, as is every other tail token.
#
# Filters combine: each gets the logits that the one before it returned. Top-k decides *which* tokens may be drawn, and temperature decides how evenly. Here is $k = 10$ at three temperatures.

# %% [markdown] zh="00ce8775"
# 现在“Zelda”（塞尔达）抽不到了，其他所有尾部词元也一样。
#
# 过滤器可以组合：每一个接收的都是前一个返回的 logit。Top-k 决定*哪些*词元可以被抽到，温度决定抽得有多平均。下面是 $k = 10$ 在三种温度下的结果（提示词意为“天空的颜色是”）。

# %%
SKY = "The color of sky is"
dl.compare(
    {
        f"T = {t}": text_after(SKY, partial(temperature, t=t), partial(top_k, k=10))
        for t in [0.1, 0.5, 0.9]
    }
)

# %% [markdown]
# A cold text can still loop, because a cut cannot add variety. A warm one does so less often, and now it has no tail to fall into.
#
# The explorer lines up the whole vocabulary, likeliest token first, and shows where your cut falls. Set $T = 2$ and $k$ = 10,000, and you get nonsense. How small must $k$ be to rescue it?

# %% [markdown] zh="7a6e560f"
# 低温的文本仍然可能陷入循环（“天空的颜色是天空的颜色”），因为截断增加不了变化。温度较高的文本较少这样，而且现在它也没有尾部可掉了。
#
# 交互面板把整个词表按概率从高到低排开，显示你的截断落在哪里。设 $T = 2$、$k$ = 10,000，你会得到胡言乱语。$k$ 要多小才能救回来？


# %%
def filters(k, t):
    return [partial(temperature, t=t), partial(top_k, k=k)]


ks = [1, 2, 3, 4, 5, 6, 8, 10, 20, 40, 100, 1000, 10_000]
filter_explorer(
    model, SKY, filters, k=stops("k", ks, 40), t=slider("temperature", 0, 2, 1, 0.1)
)

# zh: "temperature" => "温度"

# %% [markdown]
# ## Where it breaks
#
# $k$ is fixed, but the number of good tokens is not. A distribution is **flat** when many tokens are about equally likely, and **peaked** when one or two hold nearly everything.

# %% [markdown] zh="71f54e95"
# ## 哪里会出问题
#
# $k$ 是固定的，好词元的个数却不是。许多词元的概率差不多时，我们说分布是**平坦**（flat）的；一两个词元几乎占据全部概率时，我们说它是**尖锐**（peaked）的。

# %%
five, hot = partial(top_k, k=5), partial(temperature, t=2)
panels = {
    "My name is …": dl.peek(model, "My name is", [five]),
    "Thank you very …, at T = 2": dl.peek(model, "Thank you very", [hot, five]),
}
plots.distributions(model, panels, title="Is k = 5 too few, or too many?", rows=8)

# zh: "Thank you very …, at T = 2" => "Thank you very …（T = 2）"
# zh: "Is k = 5 too few, or too many?" => "k = 5 是太少，还是太多？"
# zh keeps: "My name is …"

# %% [markdown]
# On the left, thousands of names would do, and we allow a handful. On the right, one token is right, and we keep four more. At $T = 1$ those four hardly matter. At $T = 2$, as here, one of them is written about one time in eight.
#
# A single word can flip a distribution from flat to peaked:

# %% [markdown] zh="adde016e"
# 左边（“我的名字是”），成千上万个名字都说得通，我们却只允许寥寥几个。右边（“非常感谢”只差最后一个词），只有一个词元（much）是对的，我们却多留了四个。$T = 1$ 时这四个无关紧要；而在图中的 $T = 2$ 下，大约每八次就有一次写出它们中的某一个。
#
# 只多一个词，分布就可能从平坦变成尖锐（“He was born in”意为“他出生在”；再加上“New”，后面就几乎只能接 York 等几个词，凑成“纽约”这样的地名）：

# %%
texts = ["My name is", "Thank you very", "He was born in", "He was born in New"]
ten = [partial(top_k, k=10)]

table(
    ["prompt", "mass kept by k = 10"],
    [[text, dl.peek(model, text, ten).kept_mass] for text in texts],
)

# zh: "prompt" => "提示词"
# zh: "mass kept by k = 10" => "k = 10 保留的概率质量"
# zh keeps: "My name is", "Thank you very", "He was born in", "He was born in New"

# %% [markdown]
# So the same $k$ is harsh at one step and does nothing at the next. Here is the mass that it keeps at each step of one text.

# %% [markdown] zh="5879a69b"
# 所以同一个 $k$，在这一步过于严苛，到下一步又形同虚设。下面是它在一段文本的每一步所保留的概率质量。

# %%
result = text_after("He was born in", *ten)

plots.along_text(
    model,
    result.token_ids,
    [step.kept_mass for step in result.steps],
    title="How much of the mass does the same k keep at each step?",
    y="mass kept",
)

# zh: "How much of the mass does the same k keep at each step?" => "同一个 k 在每一步保留多少概率质量？"
# zh: "mass kept" => "保留的概率质量"

# %% [markdown]
# We fixed the *number* of tokens, and the mass swings about. The next lesson does it the other way round.
#
# ## The same in transformers
#
# `top_k=50` is what transformers uses when you sample and say nothing, and `top_k=0` turns it off. Like our solution, it keeps all the tokens that tie for place $k$.

# %% [markdown] zh="e0f11901"
# 我们固定了词元的*个数*，概率质量就忽高忽低。下一课反过来做。
#
# ## 在 transformers 中
#
# 采样时如果你什么都不说，transformers 用的是 `top_k=50`；`top_k=0` 则把它关掉。和我们的答案一样，并列第 $k$ 名的词元它会全部保留。

# %% tags=["nbval-ignore-output"]
from transformers import AutoModelForCausalLM, AutoTokenizer, logging

logging.disable_progress_bar()
name = globals().get("MODEL_FILES", "openai-community/gpt2")
tokenizer = AutoTokenizer.from_pretrained(name)
network = AutoModelForCausalLM.from_pretrained(name, dtype="float32")

inputs = tokenizer("The color of sky is", return_tensors="pt")
settings = dict(do_sample=True, temperature=0.9, top_k=10, max_new_tokens=16)
output = network.generate(
    **inputs, **settings, output_scores=True, return_dict_in_generate=True
)
print(tokenizer.decode(output.sequences[0]))

# %%
network = None  # give its memory back
ours = top_k(temperature(model.logits([model.encode(SKY)])[0], 0.9), 10)
print("Same distribution:", dl.metrics.same_distribution(ours, output.scores[0][0]))

# zh: # give its memory back => # 释放它占用的内存
# zh: "Same distribution:" => "分布相同："

# %% [markdown]
# ## Exercises
#
# ### Find the bug: whose probability is it? · 5 min · easy
#
# This should return the probabilities after top-k. It is right whenever they happen to be in order already.
#
# ??? Hint
#     After `sort`, position 0 holds the best probability, and `ids[0]` says which token that was. Who gets it here?
#
# ??? Solution
#     It mixed up positions in the sorted list with token ids. A tensor of ids as an index sets several entries at once.
#
#     {{solution top_k_probs}}

# %% [markdown] zh="8c57be24"
# ## 练习
#
# ### 找错：这是谁的概率？ · 5 分钟 · 简单
#
# 它应当返回经过 top-k 之后的概率。只要概率碰巧已经排好了序，它就是对的。
#
# ??? 提示
#     `sort` 之后，位置 0 上是最大的概率，`ids[0]` 说明它原来属于哪个词元。在这里，它落到了谁头上？
#
# ??? 答案
#     它把排序后的位置和词元 id 混为一谈了。用一个 id 张量作下标，可以一次设置多个元素。
#
#     {{solution top_k_probs}}

# %% bug="top_k_probs"
check(top_k_probs)

# %% [markdown]
# ### Experiment: the k that each prompt needs · 10 min · medium
#
# Return the smallest `k` whose tokens hold at least `mass` together. Once it passes, the cell asks for 90% after the four prompts above. Guess each to within a factor of ten.
#
# ??? Hint
#     Sort from high to low, take `cumsum`, and count the totals that fall short.
#
# ??? Solution
#     {{solution k_for_mass}}
#
#     On GPT-2 the answers run from 1 to about 3,000. You have just invented top-p.

# %% [markdown] zh="c9d1f624"
# ### 做实验：每个提示词需要多大的 k · 10 分钟 · 中等
#
# 返回最小的 `k`，使前 `k` 个词元的概率之和至少为 `mass`。通过之后，单元格会对上面四个提示词求 90% 所需的 `k`。先各猜一个数，误差在十倍以内就算对。
#
# ??? 提示
#     从高到低排序，求 `cumsum`，再数一数有几个累计值还不够。
#
# ??? 答案
#     {{solution k_for_mass}}
#
#     在 GPT-2 上，答案从 1 到大约 3,000 不等。你刚刚发明了 top-p。


# %%
def k_for_mass(probs, mass):
    raise NotImplementedError


verdict = check(k_for_mass)
if verdict.passed:
    for text in texts:
        probs = model.logits([model.encode(text)])[0].softmax(-1)
        print(f"{text:<20} k = {k_for_mass(probs, 0.9)}")
verdict

# %% [markdown]
# ## Test yourself
#
# ??? Does top-k pick evenly among the k tokens?
#     No. They keep their proportions.
#
# ??? Does it matter whether temperature comes before or after top-k?
#     No. Temperature never changes a rank, so the same $k$ tokens are kept either way.
#
# ??? What does k = 50 with a huge temperature do?
#     It picks evenly among the model's 50 favourites. The text is odd, but far better than uniform noise.
#
# ## Recap
#
# - Top-k masks all but the $k$ likeliest tokens, and softmax renormalises the rest.
# - It removes the tail entirely, and combines with temperature.
# - One $k$ is too small for flat distributions and too large for peaked ones.
#
# **Sources:** Fan et al. (2018), [Hierarchical Neural Story Generation](https://arxiv.org/abs/1805.04833); Radford et al. (2019), *Language Models are Unsupervised Multitask Learners*.

# %% [markdown] zh="58f2ecff"
# ## 自测
#
# ??? Top-k 是在 k 个词元中均匀挑选吗？
#     不是。它们保持原来的比例。
#
# ??? 温度放在 top-k 之前还是之后，有区别吗？
#     没有。温度从不改变排名，所以两种顺序留下的都是同样的 $k$ 个词元。
#
# ??? k = 50 配上极高的温度，会怎样？
#     它会在模型最看好的 50 个词元中均匀挑选。文本很怪，但比均匀噪声好得多。
#
# ## 小结
#
# - Top-k 屏蔽概率最大的 $k$ 个以外的所有词元，softmax 再对剩下的重新归一化。
# - 它彻底去掉尾部，还可以和温度组合。
# - 同一个 $k$，对平坦的分布太小，对尖锐的分布又太大。
#
# **来源：** Fan 等（2018），[Hierarchical Neural Story Generation](https://arxiv.org/abs/1805.04833)；Radford 等（2019），*Language Models are Unsupervised Multitask Learners*。
