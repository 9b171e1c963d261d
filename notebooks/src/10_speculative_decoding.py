# %% [markdown]
# # 10 · Speculative decoding
#
# **However we filter, each token costs a whole pass through the model. Can one pass give several?**
#
# A **pass** is one run of the model. *Writing* five tokens takes five passes, as each depends on the last. But *checking* five given tokens takes one, and that pass is hardly slower. So let something cheap guess, and let the model check.
#
# In about 40 minutes you will build the heart of **speculative decoding**, see that it changes nothing but the speed, and measure when it wins and when it loses.

# %% [markdown] zh="0c07a2e9"
# # 10 · 投机解码
#
# **不管怎样过滤，每个词元都要让模型完整地算一遍。能不能算一遍就得到好几个？**
#
# 模型运行一次，叫一次**前向计算**（pass）。*写出*五个词元需要五次，因为每一个都依赖前一个。但*检查*五个给定的词元只需要一次，而且这一次几乎不会更慢。那就让某个便宜的东西来猜，让模型来检查。
#
# 在大约 40 分钟里，你会实现**投机解码**（speculative decoding）的核心，看到它除了速度什么都不改变，并测出它何时占优、何时吃亏。

# %% tags=["setup"]
import os
import time
from functools import partial

import numpy as np
import torch

import decoding_lib as dl
from decoding_lib.exercises import check, yours_or_ours
from decoding_lib.strategies import greedy, gumbel_draw
from decoding_lib.strategies.speculative import lookup_draft, model_draft, speculative
from decoding_lib.views import Explorer, Seed, menu, plots, slider, speculative_view, table

MODEL = os.environ.get("DECODING_MODEL", "openai-community/gpt2")  # any causal model
# A smaller model with the same tokenizer. Where we know of none, the model guesses for itself.
DRAFT_MODEL = "distilbert/distilgpt2" if MODEL.startswith("openai-community/gpt2") else MODEL

# zh: # any causal model => # 任何因果语言模型都可以
# zh: # A smaller model with the same tokenizer. Where we know of none, the model guesses for itself. => # 分词器相同的小模型。如果我们不知道有这样的模型，就让模型自己替自己猜。
# zh keeps: "distilbert/distilgpt2"

# %% [markdown]
# ## Accept, or correct
#
# The model whose text we want is the **target**, with probabilities $p$. The guesses are the **draft**, drawn from probabilities $q$. This toy's draft is too fond of engineers and aliens.

# %% [markdown] zh="f6ce2939"
# ## 接受，或者纠正
#
# 我们真正想用来生成文本的模型叫**目标模型**（target），它的概率记作 $p$。猜测叫作**草稿**（draft），从概率 $q$ 中抽取。这个玩具草稿模型过于偏爱工程师和外星人。（提示词是“我梦想成为一名”，五个词依次是 Engineer 工程师、Doctor 医生、Lawyer 律师、Teacher 教师、Alien 外星人。）

# %%
target, drafter = dl.load_toy("dream"), dl.load_toy("dream_draft")
DREAM = "I have a dream of being a"
p, q = (toy.logits([toy.encode(DREAM)])[0, :5].softmax(-1) for toy in [target, drafter])
jobs = target.words[:5]

table(["", *jobs], [["target p", *p.tolist()], ["draft q", *q.tolist()]])

# zh: "target p" => "目标模型 p"
# zh: "draft q" => "草稿 q"

# %% [markdown]
# The rule has two halves:
#
# 1. **Accept** a guess $x$ with probability $\min(1, \; p_x / q_x)$. That trims each token that the draft offers too often.
# 2. If it is rejected, **correct** it: draw from the shortfall, $\max(0, \; p - q)$, renormalised. That tops up each token that the draft offers too rarely.
#
# **Predict:** the draft guesses Alien 10% of the time. How often will Alien be written?

# %% [markdown] zh="240ebd2d"
# 规则分两半：
#
# 1. 以概率 $\min(1, \; p_x / q_x)$ **接受**猜测 $x$。这样，草稿给得太多的词元就被削减了。
# 2. 如果被拒绝，就**纠正**它：从缺口 $\max(0, \; p - q)$（重新归一化之后）中抽取。这样，草稿给得太少的词元就被补足了。
#
# **先猜一猜：** 草稿有 10% 的概率猜 Alien（外星人）。最终写出 Alien 的概率是多少？

# %%
accepted = q * (p / q).clamp(max=1)  # clamp caps each number at 1
shortfall = (p - q).clamp(min=0)  # and here raises the negative ones to 0
corrected = (1 - accepted.sum()) * shortfall / shortfall.sum()  # after any rejection

plots.bars(
    jobs,
    {
        "accepted guess": accepted,
        "correction": corrected,
        "together": accepted + corrected,
        "target": p,
    },
    title="How often is each job written, and by which half of the rule?",
    y="probability of being written",
)

# zh: # clamp caps each number at 1 => # clamp 把每个数限制在 1 以内
# zh: # and here raises the negative ones to 0 => # 在这里则把负数抬到 0
# zh: # after any rejection => # 每当猜测被拒绝时
# zh: "accepted guess" => "被接受的猜测"
# zh: "correction" => "纠正"
# zh: "together" => "合计"
# zh: "target" => "目标模型"
# zh: "How often is each job written, and by which half of the rule?" => "每个职业被写出的频率是多少，靠的是规则的哪一半？"
# zh: "probability of being written" => "被写出的概率"

# %% [markdown]
# ??? Answer
#     1% of the time, just as the target wants: it is guessed 10% of the time, and accepted one time in ten. Doctor is guessed too rarely, so it is always accepted, and corrections supply the rest.
#
# ## Build it: the rule
#
# The draft has drawn the id `guess` from the tensor `q`. Return the id to write: the guess, or its correction. Flip your coin with `rng.random()`. To draw a token, use lesson 01's `gumbel_draw(logits, rng)`, or a dart of your own. `probs.log()` turns probabilities into logits.
#
# ??? Hint 1
#     A number between 0 and 1 is below 0.1 one time in ten. What happens if you compare it with a ratio above 1?
#
# ??? Hint 2
#     Accept if `rng.random() < p[guess] / q[guess]`. If not, `(p - q).clamp(min=0)` is the shortfall, with negative numbers raised to 0. Its `.log()` serves as logits.
#
# ??? Solution
#     {{solution accept_or_correct}}

# %% [markdown] zh="10bfb739"
# ??? 看答案
#     1%，正是目标模型想要的：它有 10% 的时候被猜到，每十次被接受一次。Doctor（医生）被猜得太少，所以总是被接受，不足的部分由纠正来补。
#
# ## 动手实现：这条规则
#
# 草稿已经按张量 `q` 抽出了 id `guess`。请返回要写下的 id：要么是这个猜测，要么是对它的纠正。用 `rng.random()` 抛硬币。要抽取词元，可以用第 01 课的 `gumbel_draw(logits, rng)`，也可以自己投飞镖。`probs.log()` 把概率变成 logit。
#
# ??? 提示 1
#     0 到 1 之间的随机数，十次里有一次小于 0.1。如果拿它和一个大于 1 的比值比较，会怎样？
#
# ??? 提示 2
#     如果 `rng.random() < p[guess] / q[guess]` 就接受。否则，`(p - q).clamp(min=0)` 就是缺口（负数被抬到 0），它的 `.log()` 可以当作 logit。
#
# ??? 答案
#     {{solution accept_or_correct}}


# %%
def accept_or_correct(p, q, guess, rng):
    raise NotImplementedError


accept_or_correct = yours_or_ours(accept_or_correct)
check(accept_or_correct)

# zh: """The token to write, given a guess drawn from q, so that what is written follows p.""" => """给定从 q 抽出的猜测，返回要写下的词元，使写下的内容服从 p。"""
# zh: # the coin; a ratio of 1 or more always wins => # 抛硬币；比值不小于 1 时必定接受
# zh: # where the draft offers too little => # 草稿给得太少的地方
# zh: # logs serve as logits, and need no rescaling => # 对数可以当作 logit，不必重新归一化

# %% [markdown]
# Let the draft guess 20,000 times, and count what your rule writes.

# %% [markdown] zh="f9c3763a"
# 让草稿猜 20,000 次，数一数你的规则写下了什么。

# %% tags=["nbval-ignore-output"]
rng = np.random.default_rng(0)
guesses = [gumbel_draw(q.log(), rng) for _ in range(20_000)]
written = [accept_or_correct(p, q, guess, rng) for guess in guesses]

shares = [np.bincount(ids, minlength=5) / 20_000 for ids in [guesses, written]]
table(["", *jobs], [["guessed", *shares[0]], ["written", *shares[1]], ["target", *p.tolist()]])

# zh: "guessed" => "猜测的"
# zh: "written" => "写出的"

# %% [markdown]
# What is written follows the target, to within a hundredth or so. Nothing here needed the draft to be good. **A bad draft costs time, never quality.**
#
# ## The loop
#
# Guess several tokens, and get the target's logits after each of them in one call. The rows share their beginnings, so the model reads them all in one pass. Then walk along. At the first correction, throw away the later guesses, as they followed a token that was not written. If every guess is accepted, the last row of logits gives an extra token for free.
#
# The library's `speculative` is that loop, and takes your rule as its `judge`. There are two popular sources of guesses. One is a smaller model. The other, **prompt lookup**, needs no model: it finds the text's last few tokens earlier in the text, and copies what came next.

# %% [markdown] zh="38a61a08"
# 写下的内容服从目标模型的分布，误差只有百分之一左右。这里没有任何一处要求草稿猜得好。**糟糕的草稿只会耗费时间，绝不会损害质量。**
#
# ## 循环
#
# 先猜几个词元，再用一次调用得到目标模型在其中每一个之后的 logit。这些行的开头是相同的，所以模型一次前向计算就能全部读完。然后逐个往下检查。遇到第一次纠正，就丢掉后面的猜测，因为它们跟在一个并没有被写出的词元后面。如果所有猜测都被接受，最后一行 logit 还能白送一个额外的词元。
#
# 库里的 `speculative` 就是这个循环，它通过参数 `judge` 接收你的规则。猜测有两种常见的来源。一种是更小的模型。另一种叫**提示词查找**（prompt lookup），不需要模型：它在前文中找到文本末尾的几个词元，再照抄当时接在后面的内容。（下例的末尾是“to”，它上一次出现时，后面接的是“be or not”。）

# %% include=["strategies.speculative.look_up"]
look_up(["to", "be", "or", "not", "to"], 3)

# zh: """Guess that the text goes on as it did the last time that it ended like this.""" => """上一次出现同样的结尾时后面接了什么，就猜这一次也接什么。"""
# zh: # a longer match is a better guide => # 匹配越长，越靠得住
# zh: # round again, if it is short => # 不够长就从头再抄一遍
# zh keeps: "to", "be", "or", "not"

# %% [markdown]
# ## On GPT-2
#
# At temperature 0, both distributions put everything on one token. The rule then becomes "accept the guess if the target would have chosen it", and the text is exactly greedy search's. Our smaller model is DistilGPT2 (a 350 MB download).

# %% [markdown] zh="a5140207"
# ## 在 GPT-2 上
#
# 温度为 0 时，两个分布都把全部概率放在一个词元上。规则于是变成“如果目标模型也会选它，就接受”，文本与贪心搜索的完全一致。我们用的小模型是 DistilGPT2（需下载 350 MB）。

# %%
model, small = dl.load_model(MODEL), dl.load_model(DRAFT_MODEL)
MODEL_FILES = model.folder  # for the transformers cell below
DRAFTS = {"prompt lookup": lookup_draft, "smaller model": partial(model_draft, small)}
COLOR = "My favorite color is"


def speculate(model, prompt, draft, length=4, max_new_tokens=48, t=0, seed=0):
    heat = [partial(dl.filters.temperature, t=t)]
    return speculative(
        model,
        prompt,
        DRAFTS[draft],
        length,
        max_new_tokens,
        heat,
        seed,
        judge=accept_or_correct,
    )


plain = dl.run(greedy, model, COLOR, max_new_tokens=48)
rows = []
for draft in DRAFTS:
    result = dl.run(speculate, model, COLOR, draft=draft)
    passes = sum(step.notes["position"] == 0 for step in result.steps)
    rows.append([draft, result.token_ids == plain.token_ids, passes])
table(["draft", "same ids as greedy", "target passes for 48 tokens"], rows)

# zh: # for the transformers cell below => # 供下面的 transformers 单元格使用
# zh: "prompt lookup" => "提示词查找"
# zh: "smaller model" => "小模型"
# zh: "draft" => "草稿"
# zh: "same ids as greedy" => "id 与贪心搜索相同"
# zh: "target passes for 48 tokens" => "目标模型写 48 个词元的前向计算次数"
# zh keeps: "position"

# %% [markdown]
# Both need far fewer than 48 passes. The explorer underlines each token by where it came from. Watch prompt lookup take off once the text loops. Then raise the temperature: why does it stop helping?

# %% [markdown] zh="30bef69d"
# 两者需要的前向计算都远少于 48 次。交互面板按来源给每个词元加了下划线。看看文本开始循环（“I love it”，我喜欢它）之后，提示词查找怎样大显身手。然后调高温度：为什么它不再管用了？


# %%
def explore(prompt, draft, length, t, seed):
    return speculate(model, prompt, draft, length, 40, t, seed)


Explorer(
    model,
    COLOR,
    explore,
    speculative_view,
    step=18,
    draft=menu("draft", list(DRAFTS)),
    length=slider("draft length", 0, 10, 4),
    t=slider("temperature", 0, 1.5, 0, 0.1),
    seed=Seed(),
)

# zh: "draft length" => "草稿长度"
# zh: "temperature" => "温度"

# %% [markdown]
# ## Where it breaks
#
# Fewer passes is not the same as less time: guessing takes time too. So we measure, from an empty cache, on the text that loops and on one that does not. The **acceptance rate** is the share of all guesses that end up in the text.

# %% [markdown] zh="0aa6d16d"
# ## 哪里会出问题
#
# 前向计算次数少，不等于用时少：猜测也要花时间。所以我们从空缓存开始实测，一段是会循环的文本，一段是不循环的。**接受率**（acceptance rate）是全部猜测中最终写进文本的比例。


# %% tags=["nbval-ignore-output"]
def timed(strategy, text, **settings):
    model.forget(), small.forget()
    start = time.perf_counter()
    result = dl.run(strategy, model, text, **settings)
    return time.perf_counter() - start, result.steps


FRESH = "The Apollo 11 mission was"
lengths, speed, acceptance = [1, 2, 4, 8], {}, {}
for kind, text, count in [("looping", COLOR, 64), ("fresh", FRESH, 24)]:
    baseline = min(timed(greedy, text, max_new_tokens=count)[0] for _ in range(2))
    for draft in DRAFTS:
        label = f"{draft}, {kind} text"
        speed[label], acceptance[label] = [], []
        for length in lengths:
            seconds, steps = timed(
                speculate, text, draft=draft, length=length, max_new_tokens=count
            )
            guessed = sum(len(s.notes["guesses"]) for s in steps if s.notes["position"] == 0)
            speed[label].append(baseline / seconds)
            acceptance[label].append(
                sum(s.notes["outcome"] == "accepted" for s in steps) / max(1, guessed)
            )

plots.lines(
    lengths,
    acceptance,
    "How much of a longer draft is thrown away?",
    "draft length",
    "acceptance rate",
)

# zh: "looping" => "循环"
# zh: "fresh" => "不重复"
# zh: f"{draft}, {kind} text" => f"{draft}，{kind}的文本"
# zh: "How much of a longer draft is thrown away?" => "草稿变长，有多少会被丢掉？"
# zh: "acceptance rate" => "接受率"
# zh keeps: "guesses", "outcome", "accepted"

# %%
plots.lines(
    lengths,
    speed,
    title="Which drafts are faster than plain greedy search?",
    x="draft length",
    y="speed (greedy = 1)",
    levels={"plain greedy": 1},
)

# zh: "Which drafts are faster than plain greedy search?" => "哪些草稿比普通贪心搜索更快？"
# zh: "speed (greedy = 1)" => "速度（贪心搜索 = 1）"
# zh: "plain greedy" => "普通贪心搜索"

# %% [markdown]
# After one wrong guess the rest are thrown away, so the acceptance rate falls with the length. On fresh text, lookup is seldom right.
#
# Your times will differ, so look at the pattern. Prompt lookup's guesses cost nothing: it wins on the looping text, and loses a little on the fresh one, where its wrong guesses still have to be checked. The smaller model guesses better on fresh text, and still loses. DistilGPT2 has half of GPT-2's layers, so each guess costs more than half of a real token, and a long draft wastes many.
#
# A draft model pays when it is *many* times smaller than its target. Prompt lookup pays when the output quotes the input, as in editing code or summarising.
#
# ## The same in transformers
#
# `prompt_lookup_num_tokens` turns on prompt lookup, and `assistant_model=` takes a draft model.

# %% [markdown] zh="54a5a7dc"
# 一旦猜错一个，其余的就全被丢掉，所以接受率随草稿长度下降。在不重复的文本上，查找很少猜得对。
#
# 你测得的时间会有所不同，请看规律。提示词查找的猜测不花成本：它在循环的文本上获胜，在不重复的文本上略有损失，因为猜错的词元也得检查。小模型在不重复的文本上猜得更准，却仍然是亏的。DistilGPT2 的层数是 GPT-2 的一半，所以每个猜测的成本超过真正生成一个词元的一半，而长草稿会浪费很多猜测。
#
# 草稿模型比目标模型小*很多*倍时才划算。提示词查找则在输出会引用输入时划算，比如修改代码或写摘要。
#
# ## 在 transformers 中
#
# `prompt_lookup_num_tokens` 开启提示词查找，`assistant_model=` 则接受一个草稿模型。

# %%
from transformers import AutoModelForCausalLM, AutoTokenizer, logging

logging.disable_progress_bar()
name = globals().get("MODEL_FILES", "openai-community/gpt2")
tokenizer = AutoTokenizer.from_pretrained(name)
network = AutoModelForCausalLM.from_pretrained(name, dtype="float32")

inputs = tokenizer("My favorite color is", return_tensors="pt")
output = network.generate(
    **inputs, do_sample=False, prompt_lookup_num_tokens=4, max_new_tokens=48
)
print(tokenizer.decode(output[0]))

# %%
network = None  # give its memory back
ours = dl.run(speculate, model, COLOR, draft="prompt lookup")
print("Same ids:", output[0].tolist() == ours.prompt + ours.token_ids)

# zh: # give its memory back => # 释放它占用的内存
# zh: "Same ids:" => "id 相同："

# %% [markdown]
# ## Exercises
#
# ### Find the bug: too gloomy · 5 min · medium
#
# This should return the probability that one guess drawn from `q` is accepted.
#
# ??? Hint
#     If the draft is the target itself, how often is it accepted? What does the code say?
#
# ??? Solution
#     Token $x$ is guessed and accepted with probability $q_x \min(1, p_x / q_x)$, which is $\min(q_x, p_x)$. The total is the overlap of the two distributions.
#
#     {{solution chance_of_acceptance}}

# %% [markdown] zh="73655166"
# ## 练习
#
# ### 找错：过于悲观 · 5 分钟 · 中等
#
# 它应当返回按 `q` 抽出的一个猜测被接受的概率。
#
# ??? 提示
#     如果草稿就是目标模型本身，它被接受的概率是多少？这段代码算出来是多少？
#
# ??? 答案
#     词元 $x$ 被猜中且被接受的概率是 $q_x \min(1, p_x / q_x)$，也就是 $\min(q_x, p_x)$。总和就是两个分布的重叠部分。
#
#     {{solution chance_of_acceptance}}

# %% bug="chance_of_acceptance"
check(chance_of_acceptance)

# %% [markdown]
# ### Experiment: the best draft length · 10 min · hard
#
# Suppose that a guess which gets checked is accepted with probability `rate`, which is the plotted acceptance rate at length 1. A pass of the target takes 1 unit of time, and each of the `length` guesses takes `cost`. Return the expected tokens per unit of time. Once it passes, the cell finds the best length for three drafts.
#
# ??? Hint
#     Every pass writes one token for sure. The first guess adds one with probability `rate`, the second with `rate ** 2`, and so on.
#
# ??? Solution
#     {{solution speed_up}}
#
#     At a cost of 0.6, about DistilGPT2's, the best is one guess, for a gain of 6%. At 0.05 the same rate more than doubles the speed.

# %% [markdown] zh="69745d81"
# ### 做实验：最佳的草稿长度 · 10 分钟 · 较难
#
# 假设每个被检查到的猜测以概率 `rate` 被接受，它就是上图中草稿长度为 1 时的接受率。目标模型的一次前向计算用时 1 个单位，`length` 个猜测中的每一个用时 `cost`。返回单位时间内词元数的期望。通过之后，单元格会为三种草稿找出最佳长度。
#
# ??? 提示
#     每次前向计算必定写出一个词元。第一个猜测以概率 `rate` 再添一个，第二个以 `rate ** 2` 再添一个，依此类推。
#
# ??? 答案
#     {{solution speed_up}}
#
#     成本为 0.6（与 DistilGPT2 相当）时，最好只猜一个，收益为 6%。成本为 0.05 时，同样的接受率能让速度提高一倍以上。


# %%
def speed_up(rate, length, cost):
    raise NotImplementedError


verdict = check(speed_up)
if verdict.passed:
    for cost in [0.6, 0.2, 0.05]:
        best, length = max((speed_up(0.7, length, cost), length) for length in range(20))
        print(f"cost {cost}: length {length}, speed {best:.2f}")
verdict

# zh: f"cost {cost}: length {length}, speed {best:.2f}" => f"成本 {cost}：长度 {length}，速度 {best:.2f}"

# %% [markdown]
# ## Test yourself
#
# ??? Does a worse draft model give worse text?
#     No. The text follows the target's distribution whatever the draft is. It only comes more slowly.
#
# ??? The second of five guesses is rejected. How many tokens does that pass write?
#     Two: the first guess, and the correction.
#
# ??? With one seed, do plain and speculative sampling write the same text?
#     No. They have the same distribution, but they use the random numbers differently. At temperature 0 the texts are the same.
#
# ## Recap
#
# - Guess cheaply, check in one pass, and accept with probability $\min(1, p/q)$.
# - Correcting from the shortfall keeps the target's distribution exactly.
# - It is faster only when the guesses are both cheap and often right.
#
# **Source:** Leviathan et al. (2023), [Fast Inference from Transformers via Speculative Decoding](https://arxiv.org/abs/2211.17192).

# %% [markdown] zh="135f07cd"
# ## 自测
#
# ??? 草稿模型更差，文本也会更差吗？
#     不会。不管草稿如何，文本都服从目标模型的分布，只是来得慢一些。
#
# ??? 五个猜测中的第二个被拒绝了。这次前向计算写出几个词元？
#     两个：第一个猜测，加上那次纠正。
#
# ??? 用同一个种子，普通采样和投机采样会写出同样的文本吗？
#     不会。它们的分布相同，但使用随机数的方式不同。温度为 0 时，文本才相同。
#
# ## 小结
#
# - 用便宜的办法猜，用一次前向计算检查，以概率 $\min(1, p/q)$ 接受。
# - 从缺口中抽取来纠正，可以精确保持目标模型的分布。
# - 只有猜测既便宜又常常猜对时，它才更快。
#
# **来源：** Leviathan 等（2023），[Fast Inference from Transformers via Speculative Decoding](https://arxiv.org/abs/2211.17192)。
