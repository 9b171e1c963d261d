# %% [markdown]
# # 06 · Top-p sampling
#
# **No one k suits both a flat and a peaked distribution. Can the distribution choose its own k?**
#
# Yes: fix the *mass* to keep, and let the number of tokens follow. This is **top-p**, or **nucleus sampling**, and most language-model APIs offer it.
#
# In about 35 minutes you will build it, get its boundary right, and learn why the order of filters now matters.

# %% [markdown] zh="b1175828"
# # 06 · Top-p 采样（核采样）
#
# **没有哪个 k 能同时适合平坦和尖锐的分布。能让分布自己来选 k 吗？**
#
# 能：固定要保留的*概率质量*，让词元的个数随之变化。这就是 **top-p**，也叫**核采样**（nucleus sampling），大多数语言模型 API 都提供它。
#
# 在大约 35 分钟里，你会实现它，把它的边界处理对，并明白为什么过滤器的顺序从此变得重要。

# %% tags=["setup"]
import os
from functools import partial

import numpy as np
import torch

import decoding_lib as dl
from decoding_lib.exercises import check, yours_or_ours
from decoding_lib.filters import temperature, top_k
from decoding_lib.strategies import sample
from decoding_lib.views import filter_explorer, plots, slider, table

MODEL = os.environ.get("DECODING_MODEL", "openai-community/gpt2")  # any causal model

# zh: # any causal model => # 任何因果语言模型都可以

# %% [markdown]
# ## The smallest set that reaches p
#
# Sort the tokens, likeliest first, and take them until their total reaches $p$. That set is the **nucleus**. With $q_1$ for the largest probability, $q_2$ for the next, and so on:
#
# $$k = \text{the smallest number with } \; q_1 + \dots + q_k \ge p$$
#
# **Predict:** after "The car", a toy gives drives 0.55, is 0.27, turns 0.13, stops 0.03, down 0.01 and a 0.01. For $p = 0.92$, how many tokens stay?

# %% [markdown] zh="cb89767c"
# ## 达到 p 的最小集合
#
# 把词元按概率从大到小排序，依次取出，直到总和达到 $p$。这个集合叫**核**（nucleus）。记最大的概率为 $q_1$，其次为 $q_2$，依此类推：
#
# $$k = \text{满足 } \; q_1 + \dots + q_k \ge p \; \text{ 的最小个数}$$
#
# **先猜一猜：** 在“The car”（那辆车）之后，一个玩具模型给出 drives（行驶）0.55、is（是）0.27、turns（转弯）0.13、stops（停下）0.03、down（向下）0.01 和 a（一个）0.01。$p = 0.92$ 时，留下几个词元？

# %%
toy = dl.load_toy("car")
after_car = toy.table["The car"]

totals = np.cumsum(list(after_car.values()))
table(
    ["token", "probability", "running total"], list(zip(after_car, after_car.values(), totals))
)

# zh: "token" => "词元"
# zh: "probability" => "概率"
# zh: "running total" => "累计值"
# zh keeps: "The car"

# %% [markdown]
# ??? Answer
#     Three. Two tokens give 0.82, which falls short, so "turns" is needed, although it takes the total past $p$. **The token that crosses $p$ stays.** Otherwise a favourite with 0.99 would be removed, and nothing would be left.
#
# ## Build it: the filter
#
# Return new logits in which the nucleus stays as it is, and every other token is masked with `-torch.inf`. As in lesson 05, each token keeps its place, and tokens that tie at the cut may all stay. Even `p = 0` keeps the best token.
#
# ??? Hint 1
#     Top-p is top-k with $k$ chosen afresh each time, and `top_k(logits, k)` is imported above. How did you find $k$ in the table?
#
# ??? Hint 2
#     `logits.softmax(-1).sort(descending=True).values.cumsum(-1)` is the column of running totals. `(totals < p).sum()` counts those that fall short. You need one token more.
#
# ??? Solution
#     {{solution top_p}}
#
#     `[:-1]` leaves out the last total, which is always enough.

# %% [markdown] zh="aecb9479"
# ??? 看答案
#     三个。两个词元只有 0.82，还不够，所以需要“turns”，尽管它使总和超过了 $p$。**跨过 $p$ 的那个词元要留下。** 否则，一个概率为 0.99 的第一名也会被移除，那就什么都不剩了。
#
# ## 动手实现：过滤器
#
# 返回新的 logit：核里的词元保持不变，其余词元都用 `-torch.inf` 掩掉。和第 05 课一样，每个词元留在原位，在截断处并列的词元可以都保留。即使 `p = 0`，最好的词元也要留下。
#
# ??? 提示 1
#     Top-p 就是每次重新选定 $k$ 的 top-k，而上面已经导入了 `top_k(logits, k)`。你刚才是怎样从表里找出 $k$ 的？
#
# ??? 提示 2
#     `logits.softmax(-1).sort(descending=True).values.cumsum(-1)` 就是累计值那一列。`(totals < p).sum()` 数出还没达到 `p` 的个数。你需要再多一个词元。
#
# ??? 答案
#     {{solution top_p}}
#
#     `[:-1]` 略去最后一个累计值，因为它总是够的。


# %%
def top_p(logits, p):
    raise NotImplementedError


top_p = yours_or_ours(top_p)
check(top_p)

# zh: """Keep the fewest likeliest tokens whose mass reaches p, and any that tie with the last.""" => """保留概率质量达到 p 所需的最少的前几名词元，以及与最后一个并列的。"""
# zh: # high to low; torch's sort is slower => # 从高到低；torch 的排序更慢
# zh: # 1e-6, so that rounding cannot add a token => # 1e-6 是为了不让舍入误差多添一个词元
# zh: # the next one crosses p => # 下一个就跨过 p

# %%
panels = {text: dl.peek(toy, text, [partial(top_p, p=0.92)]) for text in ["The", "The car"]}

print({text: seen.kept_count for text, seen in panels.items()})
plots.cumulative(
    toy,
    panels,
    0.92,
    title="How many tokens does one p keep when the model is unsure, and when it is sure?",
)

# zh: "How many tokens does one p keep when the model is unsure, and when it is sure?" => "模型没把握和有把握时，同一个 p 各保留几个词元？"
# zh keeps: "The"

# %% [markdown]
# Each bar starts where the last one ended, and the cut comes after the first bar to reach the dashed line.
#
# ## On GPT-2
#
# Here are $p = 0.1$ and $p = 0.8$, from the same seed.

# %% [markdown] zh="6e10742d"
# 每根柱子都从前一根结束的地方开始，截断发生在第一根碰到虚线的柱子之后。（左图的“The”只是“那个”，后面能接的词很多。）
#
# ## 在 GPT-2 上
#
# 下面是同一个种子在 $p = 0.1$ 和 $p = 0.8$ 时的结果（提示词意为“天空的颜色是”）。

# %%
model = dl.load_model(MODEL)
MODEL_FILES = model.folder  # for the transformers cell below
SKY = "The color of sky is"


def text_after(text, *filters, length=30, seed=0):
    return dl.run(sample, model, text, max_new_tokens=length, filters=filters, seed=seed)


narrow, wide = text_after(SKY, partial(top_p, p=0.1)), text_after(SKY, partial(top_p, p=0.8))
print("The first nucleus at p = 0.1:", dl.next_tokens(model, SKY, [partial(top_p, p=0.1)]))
dl.compare({"p = 0.1": narrow, "p = 0.8": wide})

# zh: # for the transformers cell below => # 供下面的 transformers 单元格使用
# zh: "The first nucleus at p = 0.1:" => "p = 0.1 时第一步的核："

# %% [markdown]
# $p = 0.1$ does not mean a tenth of the vocabulary. Here it means two tokens, and usually just one, so the text loops like a greedy one. At $p = 0.8$ the text is free to move. See how its nucleus breathes (the axis is logarithmic):

# %% [markdown] zh="f20e4876"
# $p = 0.1$ 并不是指词表的十分之一。在这里它意味着两个词元，而且通常只有一个，所以文本像贪心搜索那样循环（“天空的颜色是天空的颜色”）。$p = 0.8$ 时，文本就活动得开了（“地球上色彩最丰富的东西之一……”）。看看它的核是怎样一张一缩的（纵轴是对数坐标）：

# %%
plots.along_text(
    model,
    wide.token_ids,
    [step.kept_count for step in wide.steps],
    title="How large is the nucleus at each step?",
    y="tokens in the nucleus",
    log="y",
)

# zh: "How large is the nucleus at each step?" => "每一步的核有多大？"
# zh: "tokens in the nucleus" => "核中的词元数"

# %% [markdown]
# After "one", only "of" will do. After "the most", over a hundred tokens will. No fixed $k$ could do both.
#
# Click through the text, and watch where the running total meets $p$. Then raise the temperature, and see what happens to the number of tokens kept.

# %% [markdown] zh="bb15d668"
# “one”之后，只有“of”合适（“one of”是固定搭配，意为“……之一”）。“the most”（最……）之后，合适的词元有一百多个。任何固定的 $k$ 都无法兼顾两者。
#
# 逐个点击文本中的词元，看累计概率在哪里碰到 $p$。然后调高温度，看看保留的词元数会怎样变化。


# %%
def filters(p, t):
    return [partial(temperature, t=t), partial(top_p, p=p)]


filter_explorer(
    model, SKY, filters, p=slider("p", 0, 1, 0.8, 0.01), t=slider("temperature", 0, 2, 1, 0.1)
)

# zh: "temperature" => "温度"

# %% [markdown]
# ## Order matters
#
# A filter sees only what the one before it left. A common recipe is top-k 50, then top-p 0.95. Top-p then takes 95% of **what top-k left, renormalised**, not of the model's own distribution.

# %% [markdown] zh="20752564"
# ## 顺序很重要
#
# 过滤器只能看到前一个过滤器留下的东西。一种常见的配方是先 top-k 50，再 top-p 0.95。这时 top-p 取的是 **top-k 留下并重新归一化之后**的 95%，而不是模型原始分布的 95%。

# %%
recipe = [partial(top_k, k=50), partial(top_p, p=0.95)]
seen = dl.peek(model, SKY, recipe)

print(f"{seen.kept_count} tokens stay, with {seen.kept_mass:.2f} of the model's probability")
dl.run_many(sample, model, ["I enjoy walking with my cute dog"] * 3, 30, seed=0, filters=recipe)

# zh: f"{seen.kept_count} tokens stay, with {seen.kept_mass:.2f} of the model's probability" => f"留下 {seen.kept_count} 个词元，占模型概率的 {seen.kept_mass:.2f}"
# zh keeps: "I enjoy walking with my cute dog"

# %% [markdown]
# Temperature keeps the ranks, so it makes no difference to which tokens top-k keeps. But it moves mass, so it does change the nucleus. On the toy:

# %% [markdown] zh="5fd2b591"
# 温度不改变排名，所以不影响 top-k 保留哪些词元。但它会挪动概率质量，所以会改变核。在玩具模型上：

# %%
cool, cut_p, cut_k = partial(temperature, t=0.5), partial(top_p, p=0.92), partial(top_k, k=5)


def count(*filters):
    return dl.peek(toy, "The", filters).kept_count


table(
    ["tokens kept by", "T = 0.5 first", "T = 0.5 last"],
    [
        ["top-p 0.92", count(cool, cut_p), count(cut_p, cool)],
        ["top-k 5", count(cool, cut_k), count(cut_k, cool)],
    ],
)

# zh: "tokens kept by" => "保留的词元数"
# zh: "T = 0.5 first" => "T = 0.5 在前"
# zh: "T = 0.5 last" => "T = 0.5 在后"
# zh keeps: "top-p 0.92", "top-k 5"

# %% [markdown]
# Cooling first gives the leaders more of the mass, so fewer of them reach $p$. transformers applies temperature first, then top-k, then top-p.
#
# ## Where it breaks
#
# A flat distribution has a nucleus of thousands, and not all of them are good. Some odd ones still get through, and the text **drifts**. Here is $p = 0.92$ at two temperatures.

# %% [markdown] zh="8b774067"
# 先降温，领先者分到的质量更多，于是更少的词元就能达到 $p$。transformers 的顺序是先温度，再 top-k，最后 top-p。
#
# ## 哪里会出问题
#
# 平坦的分布有成千上万个词元在核里，它们并不都是好的。有些古怪的词元仍会漏进来，文本于是**漂移**（drift）。下面是 $p = 0.92$ 在两种温度下的结果（提示词意为“要泡一杯好茶，首先”）。

# %%
TEA = "To make a good cup of tea, first"
dl.compare(
    {
        f"T = {t}": text_after(TEA, partial(temperature, t=t), cut_p, length=50, seed=1)
        for t in [1, 0.7]
    }
)

# %% [markdown]
# The first text wanders from the cup to wearing silks. The cooler one stays with tea, but it keeps coming back to "a cool place". That is the usual trade: cooling keeps the rarest tokens out, and makes repeats commoner. Nucleus sampling *can* repeat, since nothing in it looks at what has already been said.
#
# ## The same in transformers
#
# Here is a trap. `top_p=0.92` by itself is not nucleus sampling in transformers, because its default `top_k=50` is applied first. Add `top_k=0`.

# %% [markdown] zh="c82d7f9a"
# 第一段文本从茶杯一路漂到了穿丝绸（“wearing silks”）。温度较低的那段没有离开茶，却一再回到“a cool place”（阴凉的地方）。这是常见的取舍：降温挡住了最少见的词元，却让重复变多。核采样是*会*重复的，因为它完全不看已经说过什么。
#
# ## 在 transformers 中
#
# 这里有个陷阱。在 transformers 中，单写 `top_p=0.92` 并不是核采样，因为默认的 `top_k=50` 会先起作用。请加上 `top_k=0`。

# %%
from transformers import AutoModelForCausalLM, AutoTokenizer, logging

logging.disable_progress_bar()
name = globals().get("MODEL_FILES", "openai-community/gpt2")
tokenizer = AutoTokenizer.from_pretrained(name)
network = AutoModelForCausalLM.from_pretrained(name, dtype="float32")

inputs = tokenizer("The color of sky is", return_tensors="pt")
settings = dict(
    do_sample=True, max_new_tokens=1, output_scores=True, return_dict_in_generate=True
)
alone = network.generate(**inputs, top_p=0.92, **settings).scores[0][0]
k_off = network.generate(**inputs, top_p=0.92, top_k=0, **settings).scores[0][0]
print("Tokens kept:", int(alone.isfinite().sum()), "against", int(k_off.isfinite().sum()))

# zh: "Tokens kept:" => "保留的词元数："
# zh: "against" => "对"

# %%
network = None  # give its memory back
logits, same = model.logits([model.encode(SKY)])[0], dl.metrics.same_distribution

print("top_p=0.92 is top-p:               ", same(top_p(logits, 0.92), alone))
print("top_p=0.92 is top-k 50, then top-p:", same(top_p(top_k(logits, 50), 0.92), alone))
print("top_p=0.92, top_k=0 is top-p:      ", same(top_p(logits, 0.92), k_off))

# zh: # give its memory back => # 释放它占用的内存
# zh: "top_p=0.92 is top-p:               " => "top_p=0.92 就是 top-p："
# zh: "top_p=0.92 is top-k 50, then top-p:" => "top_p=0.92 是先 top-k 50，再 top-p："
# zh: "top_p=0.92, top_k=0 is top-p:      " => "top_p=0.92, top_k=0 就是 top-p："

# %% [markdown]
# ## Exercises
#
# ### Find the bug: one short · 5 min · easy
#
# Given a list of probabilities, this should return the ids in the nucleus.
#
# ??? Hint
#     Follow it by hand for the probabilities 0.9 and 0.1, with `p=0.5`.
#
# ??? Solution
#     It dropped the token that crosses $p$.
#
#     {{solution nucleus}}

# %% [markdown] zh="bbb836d1"
# ## 练习
#
# ### 找错：少了一个 · 5 分钟 · 简单
#
# 给定一个概率列表，它应当返回核中各词元的 id。
#
# ??? 提示
#     取概率 0.9 和 0.1、`p=0.5`，手动跟着它走一遍。
#
# ??? 答案
#     它丢掉了跨过 $p$ 的那个词元。
#
#     {{solution nucleus}}

# %% bug="nucleus"
check(nucleus)

# %% [markdown]
# ### Experiment: k then p, or p then k? · 10 min · medium
#
# Return two counts: the tokens that survive top-k followed by top-p, and those that survive the other order. Once it passes, the cell tries $k = 50$ and $p = 0.8$. Can the first count ever be the larger?
#
# ??? Hint
#     Call `top_k` and `top_p`. `logits.isfinite().sum()` counts the survivors.
#
# ??? Solution
#     {{solution count_both_orders}}
#
#     The first is never the larger. Top-k's renormalising raises every survivor's probability, so $p$ is reached at least as soon.

# %% [markdown] zh="99bba181"
# ### 做实验：先 k 后 p，还是先 p 后 k？ · 10 分钟 · 中等
#
# 返回两个数：先 top-k 后 top-p 留下的词元个数，以及相反顺序留下的个数。通过之后，单元格会尝试 $k = 50$、$p = 0.8$（三个提示词是“我的名字是”“天空的颜色是”和“他出生在 New……”）。第一个数有可能更大吗？
#
# ??? 提示
#     调用 `top_k` 和 `top_p`。`logits.isfinite().sum()` 可以数出留下的词元。
#
# ??? 答案
#     {{solution count_both_orders}}
#
#     第一个数绝不会更大。Top-k 的重新归一化抬高了每个幸存者的概率，所以达到 $p$ 只会更早，不会更晚。


# %%
def count_both_orders(logits, k, p):
    raise NotImplementedError


verdict = check(count_both_orders)
if verdict.passed:
    for text in ["My name is", SKY, "He was born in New"]:
        row = model.logits([model.encode(text)])[0]
        print(f"{text:<20} {count_both_orders(row, 50, 0.8)}")
verdict

# zh keeps: "My name is", "He was born in New"

# %% [markdown]
# ## Test yourself
#
# ??? The probabilities are 0.5, 0.35, 0.1 and 0.05. How many does p = 0.9 keep?
#     Three. Two reach only 0.85.
#
# ??? What do p = 0 and p = 1 do?
#     $p = 0$ keeps only the best token, which is greedy search. $p = 1$ keeps all of them, which is plain sampling.
#
# ??? You raise the temperature, which is applied before top-p. What happens to the nucleus?
#     It grows, often enormously, because mass moves into the tail. Lesson 09 has a cut that copes better.
#
# ## Recap
#
# - Top-p keeps the smallest set of likeliest tokens whose mass reaches $p$.
# - The set is small when the model is sure, and large when it is not.
# - It acts on what the earlier filters left, so order matters. Its texts can still drift or repeat.
#
# **Sources:** Holtzman et al. (2020), [The Curious Case of Neural Text Degeneration](https://arxiv.org/abs/1904.09751); von Platen (2020), [How to generate text](https://huggingface.co/blog/how-to-generate).

# %% [markdown] zh="d4cb3e38"
# ## 自测
#
# ??? 概率分别是 0.5、0.35、0.1 和 0.05。p = 0.9 保留几个？
#     三个。两个只到 0.85。
#
# ??? p = 0 和 p = 1 各有什么效果？
#     $p = 0$ 只保留最好的词元，即贪心搜索。$p = 1$ 全部保留，即普通的采样。
#
# ??? 温度在 top-p 之前应用。调高温度，核会怎样？
#     它会变大，而且往往大得惊人，因为概率质量流进了尾部。第 09 课有一种更能应付这种情况的截断。
#
# ## 小结
#
# - Top-p 保留概率质量达到 $p$ 的、由最可能的词元组成的最小集合。
# - 模型有把握时这个集合小，没把握时就大。
# - 它作用于前面的过滤器留下的结果，所以顺序很重要。它的文本仍可能漂移或重复。
#
# **来源：** Holtzman 等（2020），[The Curious Case of Neural Text Degeneration](https://arxiv.org/abs/1904.09751)；von Platen（2020），[How to generate text](https://huggingface.co/blog/how-to-generate)。
