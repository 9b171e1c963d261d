# %% [markdown]
# # 01 · Random sampling
#
# **The model gives us probabilities. What if we simply take it at its word?**
#
# If a token has probability 0.3, choose it 30% of the time. That is **random sampling**, and it is the only strategy that adds no opinion of its own.
#
# In about 35 minutes you will turn one random number into a token, make a random run repeatable, and find out why faithful sampling goes off the rails.

# %% [markdown] zh="6a9d857b"
# # 01 · 随机采样
#
# **模型给了我们概率。如果就照它说的办，会怎样？**
#
# 一个词元的概率是 0.3，就在 30% 的情况下选它。这就是**随机采样**（random sampling），也是唯一一种不掺入自己意见的策略。
#
# 在大约 35 分钟里，你会把一个随机数变成一个词元，让随机的运行可以重现，并弄清为什么忠实的采样会跑偏。

# %% tags=["setup"]
import os

import numpy as np
import torch

import decoding_lib as dl
from decoding_lib.exercises import check, yours_or_ours
from decoding_lib.strategies import gumbel_draw, sample
from decoding_lib.views import Explorer, Seed, plots, slider

MODEL = os.environ.get("DECODING_MODEL", "openai-community/gpt2")  # any causal model

# zh: # any causal model => # 任何因果语言模型都可以

# %% [markdown]
# ## Five possible futures

# %% [markdown] zh="793df4c1"
# ## 五种可能的未来

# %%
toy = dl.load_toy("dream")
DREAM = "I have a dream of being a"

jobs = dl.next_tokens(toy, DREAM)
jobs

# %% [markdown]
# A computer can give us a number $u$ that is equally likely to be anywhere between 0 and 1. To turn it into a token, lay the probabilities end to end along that line, and treat $u$ as a dart. Token $i$'s slice ends at the **cumulative probability** $c_i$:
#
# $$c_i = p_1 + \dots + p_i \qquad \text{choose the first } i \text{ with } u < c_i$$
#
# **Predict:** which jobs do the darts 0.10, 0.55 and 0.95 hit?

# %% [markdown] zh="abdeeb9f"
# 计算机可以给我们一个数 $u$，它落在 0 到 1 之间任何位置的可能性都相同。要把它变成词元，就把各个概率首尾相接地排在这条线段上，再把 $u$ 看成一支飞镖。词元 $i$ 的那一段终止于**累积概率**（cumulative probability）$c_i$：
#
# $$c_i = p_1 + \dots + p_i \qquad \text{选出第一个满足 } u < c_i \text{ 的 } i$$
#
# **先猜一猜：** 飞镖 0.10、0.55 和 0.95 分别命中哪个职业？（提示词意为“我梦想成为一名……”；五个职业依次是工程师、医生、律师、教师和外星人。）

# %%
plots.dartboard(jobs, [0.10, 0.55, 0.95], title="Which slice does each dart hit?")

# zh: "Which slice does each dart hit?" => "每支飞镖命中哪一段？"

# %% [markdown]
# ??? Answer
#     Engineer, Doctor and Teacher. Alien owns only the last hundredth of the line, but it can be hit.
#
# The darts come from a **random number generator**, which works out a fixed stream of numbers from a starting value, the **seed**. The same seed throws the same darts. That is how you make a random result repeatable.

# %% [markdown] zh="4791853e"
# ??? 看答案
#     Engineer（工程师）、Doctor（医生）和 Teacher（教师）。Alien（外星人）只占线段最后的百分之一，但仍然可能被命中。
#
# 飞镖来自**随机数生成器**（random number generator），它从一个初始值算出一串固定的数，这个初始值叫**种子**（seed）。相同的种子投出相同的飞镖。随机的结果就是这样重现的。

# %%
for seed in [0, 0, 1]:
    rng = np.random.default_rng(seed)
    print(f"seed {seed}:", [round(rng.random(), 2) for _ in range(6)])

# zh: f"seed {seed}:" => f"种子 {seed}："

# %% [markdown]
# ## Build it: the draw
#
# Throw one dart with `rng.random()`, and return the id of the token that it hits. You get `logits`, a tensor with a score for each token, as a model gives them. `.tolist()` turns a tensor into a list, and `int(x)` turns a one-number tensor into an integer.
#
# ??? Hint 1
#     The slices' widths are probabilities, not logits. And where does the third slice end?
#
# ??? Hint 2
#     `logits.softmax(-1).tolist()` is a list of probabilities. Walk along it with a running total, and return the position at which the total first goes above the dart. `cumsum(-1)` gives all the running totals at once.
#
# ??? Solution
#     {{solution draw}}

# %% [markdown] zh="9096828f"
# ## 动手实现：抽取
#
# 用 `rng.random()` 投一支飞镖，返回它击中的词元的 id。你拿到的是 `logits`：模型给出的张量，每个词元一个分数。`.tolist()` 把张量变成列表，`int(x)` 把只含一个数的张量变成整数。
#
# ??? 提示 1
#     每一段的宽度是概率，不是 logit。另外，第三段在哪里结束？
#
# ??? 提示 2
#     `logits.softmax(-1).tolist()` 是概率的列表。一边遍历一边累加，总和第一次超过飞镖时，返回那个位置。`cumsum(-1)` 可以一次给出全部的累计值。
#
# ??? 答案
#     {{solution draw}}


# %%
def draw(logits, rng):
    raise NotImplementedError


draw = yours_or_ours(draw)
check(draw)

# zh: """Pick a token with probability softmax(logits), by throwing a dart at their slices.""" => """向各段投一支飞镖，按概率 softmax(logits) 选出一个词元。"""
# zh: # where each token's slice ends => # 每个词元的那一段在哪里结束
# zh: # rounding leaves the last edge a hair off 1 => # 舍入使最后一个端点与 1 略有出入
# zh: # how many slices end before the dart => # 有几段在飞镖之前就结束了

# %% [markdown]
# A few darts say little about the probabilities. Many darts reproduce them.

# %% [markdown] zh="bdf4e6b6"
# 几支飞镖说明不了概率，大量的飞镖却能重现它。

# %%
logits = toy.logits([toy.encode(DREAM)])[0, :5]  # the five jobs
rng = np.random.default_rng(0)
drawn = [draw(logits, rng) for _ in range(10_000)]
shares = {f"{n:,} darts": np.bincount(drawn[:n], minlength=5) / n for n in [10, 100, 10_000]}

plots.bars(
    list(jobs),
    shares | {"the model": list(jobs.values())},
    title="Do the darts' shares come close to the model's probabilities?",
    y="share of the darts",
)

# zh: # the five jobs => # 五个职业
# zh: f"{n:,} darts" => f"{n:,} 支飞镖"
# zh: "the model" => "模型"
# zh: "Do the darts' shares come close to the model's probabilities?" => "飞镖的比例接近模型的概率吗？"
# zh: "share of the darts" => "飞镖所占比例"

# %% [markdown]
# With 10 darts the shares are far off. With 10,000, each is within a hundredth or two of its probability, and Alien has turned up about once in a hundred throws. Remember Alien.
#
# ## On GPT-2
#
# `sample` is lesson 00's loop with a draw as its `choose`, and we give it yours. `dl.run_many` runs it on a list of prompts, each with its own stream of random numbers. The darker a token, the less likely the model thought it.

# %% [markdown] zh="2295c919"
# 只投 10 支时，比例差得很远。投 10,000 支时，每个比例与概率的差距都不超过一两个百分点，而 Alien 大约每一百次出现一次。请记住 Alien。
#
# ## 在 GPT-2 上
#
# `sample` 就是第 00 课的循环，只是用抽取来充当 `choose`，这里我们把你写的交给它。`dl.run_many` 对一组提示词运行它，每个提示词有自己的随机数流。词元的颜色越深，模型认为它越不可能。

# %% tags=["nbval-ignore-output"]
model = dl.load_model(MODEL)
MODEL_FILES = model.folder  # for the transformers cell below
dl.run_many(sample, model, [DREAM] * 3, max_new_tokens=30, seed=0, draw=draw)

# zh: # for the transformers cell below => # 供下面的 transformers 单元格使用

# %% [markdown]
# Three different texts. Read each one: how long does it make sense?
#
# Press **Draw again** a few times below. When a text goes wrong, click the token that did it, and read its **rank**: its place in the list, with the likeliest token first.

# %% [markdown] zh="51493705"
# 三段不同的文本。逐一读一读：每一段能通顺多久？（以第一段为例，大意是：“火箭科学家，一个博士考古学家。它对我的工作看起来什么也不是，但在昨天的案例里我只是出去玩乐、突袭小行星……”）
#
# 在下面多按几次 **再抽一次**。文本跑偏时，点击造成跑偏的那个词元，看看它的**排名**（rank）：它在列表中的位置，最可能的词元排第一。


# %%
def explore(prompt, length, seed):
    return sample(model, prompt, length, seed=seed, draw=draw)


Explorer(model, DREAM, explore, length=slider("new tokens", 1, 80, 30), seed=Seed(2))

# zh: "new tokens" => "新词元数"

# %% [markdown]
# ## Where it breaks: the long tail
#
# The toy had one Alien. GPT-2 has tens of thousands: the **tail** of the distribution. Both axes below are logarithmic, so each grid line is ten times the one before.

# %% [markdown] zh="5aa8eb13"
# ## 哪里会出问题：长尾
#
# 玩具模型只有一个 Alien，GPT-2 却有几万个，它们构成分布的**尾部**（tail）。下图的两个坐标轴都是对数坐标，每条网格线是前一条的十倍。

# %%
probs = model.logits([model.encode(DREAM)])[0].softmax(-1)
ranked = probs.sort(descending=True).values  # sort gives the values, and their ids too
left_over = ranked.flip(0).cumsum(0).flip(0)  # running totals, from the far end
ranks = torch.arange(1, min(20_000, len(ranked)) + 1)

print(f"Probability of all the tokens past rank 1,000 together: {ranked[1000:].sum():.2f}")
plots.lines(
    ranks,
    {
        "one token": ranked[: len(ranks)],
        "it and all lower tokens together": left_over[: len(ranks)],
    },
    title="Each tail token is unlikely. How likely is the tail as a whole?",
    x="rank",
    y="probability",
    log="xy",
)

# zh: # sort gives the values, and their ids too => # sort 给出数值，也给出它们的 id
# zh: # running totals, from the far end => # 从末尾往前累加
# zh: f"Probability of all the tokens past rank 1,000 together: {ranked[1000:].sum():.2f}" => f"排名在 1,000 之后的所有词元，概率合计：{ranked[1000:].sum():.2f}"
# zh: "one token" => "单个词元"
# zh: "it and all lower tokens together" => "它与其后所有词元的合计"
# zh: "Each tail token is unlikely. How likely is the tail as a whole?" => "尾部词元个个都不太可能，合起来呢？"
# zh: "rank" => "排名"
# zh: "probability" => "概率"

# %% [markdown]
# At rank 1,000 a single token has about one chance in 10,000. But all the tokens from there on hold 0.23. Such a total is called their **mass**.
#
# This prompt is unusually open. Suppose that the tail's mass $m$ is much smaller at most steps. We still take the risk at *every* step, so the chance of at least one tail token in $n$ steps is
#
# $$1 - (1 - m)^n$$

# %% [markdown] zh="5952ac81"
# 排在第 1,000 名的单个词元，机会大约只有万分之一。可是从那里往后的所有词元加起来占了 0.23。这样的总和叫作它们的**概率质量**（mass）。
#
# 这个提示词格外开放。就算大多数步骤中尾部的质量 $m$ 小得多，我们也是*每一步*都在冒险，所以 $n$ 步之内至少出现一个尾部词元的概率是
#
# $$1 - (1 - m)^n$$

# %%
n = np.arange(0, 101)

plots.lines(
    n,
    {f"tail mass {m:.0%}": 1 - (1 - m) ** n for m in [0.10, 0.05, 0.01]},
    title="Given enough steps, a tail token is all but certain",
    x="tokens generated",
    y="chance of a tail token so far",
)

# zh: f"tail mass {m:.0%}" => f"尾部质量 {m:.0%}"
# zh: "Given enough steps, a tail token is all but certain" => "步数一多，还躲得开尾部词元吗？"
# zh: "tokens generated" => "已生成的词元数"
# zh: "chance of a tail token so far" => "已出现尾部词元的概率"

# %% [markdown]
# At 5% a step, the odds pass one half after 14 tokens. And the model cannot take a token back: it has to go on as if it had meant it.
#
# A rare token is not bad in itself, and people use them too. But a person picks one for a reason. The model's tail is **unreliable**: the few rare tokens that would fit get about the same tiny probabilities as the thousands that would not, and a dart cannot tell them apart.
#
# ## An aside: the draw that the other lessons use
#
# A dart is fragile. On a line with 50,000 slices, a tiny change to the early ones shifts all the later ones, and the same dart hits another token. Rounding on another computer is enough. So unless told otherwise, `sample` adds random noise to every logit, and takes the largest. This is the **Gumbel-max trick**. Each token has its own luck, so a seed gives the same text almost everywhere.
#
# ??? Why does that give the same odds?
#     Picture a Geiger counter for each token, which clicks at random, $p_i$ times a second on average. The first click comes from counter $i$ with probability $p_i$, since that is its share of all the clicks. Its wait is $-\log(u_i) / p_i$, for a $u_i$ between 0 and 1. The shortest wait has the largest $\log p_i - \log(-\log u_i)$: a logit, plus noise.
#
#     {{solution strategies.sampling.gumbel_draw}}
#
# Here are its odds on the toy, and one of its texts, coloured by rank.

# %% [markdown] zh="bc11bfe0"
# 每步 5% 的话，14 个词元之后概率就过半了。而且模型收不回已经写出的词元：它只能当作自己本来就想这么写，接着往下写。
#
# 少见的词元本身并不坏，人也会用。但人选它是有理由的。模型的尾部却**不可靠**：少数合适的少见词元，和成千上万不合适的词元，得到的概率都差不多一样小，而飞镖分辨不出它们。
#
# ## 题外话：其他各课所用的抽取方法
#
# 飞镖很脆弱。在分成五万段的线上，前面几段稍有变化，后面各段就都会移位，同一支飞镖便会击中另一个词元。换一台计算机，仅舍入误差就足以如此。所以除非另行指定，`sample` 的做法是给每个 logit 加上随机噪声，再取最大的。这叫 **Gumbel-max 技巧**。每个词元各有各的运气，因此同一个种子几乎在哪里都给出同一段文本。
#
# ??? 为什么这样得到的概率相同？
#     设想每个词元有一台盖革计数器，它随机地响，平均每秒 $p_i$ 次。第一声来自第 $i$ 台的概率就是 $p_i$，因为这正是它在全部响声中所占的份额。它的等待时间是 $-\log(u_i) / p_i$，其中 $u_i$ 介于 0 和 1 之间。等待最短的那个，$\log p_i - \log(-\log u_i)$ 最大：这正是 logit 加上噪声。
#
#     {{solution strategies.sampling.gumbel_draw}}
#
# 下面是它在玩具模型上抽出的比例，以及它写的一段文本，按排名着色。

# %%
rng = np.random.default_rng(0)
noisy = [gumbel_draw(logits, rng) for _ in range(10_000)]
print({job: round(noisy.count(toy.ids[job]) / 10_000, 2) for job in jobs})

dl.run(sample, model, DREAM, max_new_tokens=24, seed=1).by_rank()

# zh: """Pick a token with probability softmax(logits), by adding noise to each logit.""" => """给每个 logit 加上噪声，按概率 softmax(logits) 选出一个词元。"""
# zh: # never 0, so that the noise is finite => # 绝不为 0，这样噪声才是有限的

# %% [markdown]
# The sentence is fine up to "I have to". Then come "mock" and "Zelda", both from past rank 1,000, and the dream is gone.
#
# ## The same in transformers
#
# `do_sample=True` turns sampling on. You also need `top_k=0`, or transformers quietly keeps only 50 tokens (lesson 05 is about that cut). It uses other random numbers than ours, so we ask for `scores`, the logits that each token was drawn from, and compare the first step's.

# %% [markdown] zh="a4601c13"
# 直到“comedian and I have to”（喜剧演员，而且我得）为止，句子都没问题。接着出现了“mock”（嘲笑）和“Zelda”（塞尔达，游戏角色），两者都排在 1,000 名之外，梦想的话题就此消失。
#
# ## 在 transformers 中
#
# `do_sample=True` 打开采样。你还需要 `top_k=0`，否则 transformers 会悄悄地只保留 50 个词元（第 05 课讲的就是这种截断）。它用的随机数和我们的不同，所以我们向它要 `scores`，也就是抽取每个词元时所依据的 logit，再比较第一步的。

# %% tags=["nbval-ignore-output"]
from transformers import AutoModelForCausalLM, AutoTokenizer, logging

logging.disable_progress_bar()
name = globals().get("MODEL_FILES", "openai-community/gpt2")
tokenizer = AutoTokenizer.from_pretrained(name)
network = AutoModelForCausalLM.from_pretrained(name, dtype="float32")

inputs = tokenizer("I have a dream of being a", return_tensors="pt")
settings = dict(do_sample=True, top_k=0, max_new_tokens=16)
output = network.generate(
    **inputs, **settings, output_scores=True, return_dict_in_generate=True
)
print(tokenizer.decode(output.sequences[0]))

# %%
network = None  # give its memory back
print(
    "Same distribution:",
    dl.metrics.same_distribution(model.logits([model.encode(DREAM)])[0], output.scores[0][0]),
)

# zh: # give its memory back => # 释放它占用的内存
# zh: "Same distribution:" => "分布相同："

# %% [markdown]
# ## Exercises
#
# ### Find the bug: not very random · 5 min · easy
#
# This should return `n` independent draws, and the same `n` for the same seed. `rng.choice` throws one dart. Fix it.
#
# ??? Hint
#     Print `draw_many([0.5, 0.5], 10, seed=0)`. What is the first number from a freshly seeded generator?
#
# ??? Solution
#     Seed once, outside the loop.
#
#     {{solution draw_many}}

# %% [markdown] zh="9a989bfe"
# ## 练习
#
# ### 找错：不太随机 · 5 分钟 · 简单
#
# 这个函数应当返回 `n` 次独立抽取的结果，并且种子相同时结果也相同。`rng.choice` 投一支飞镖。请把它改对。
#
# ??? 提示
#     打印 `draw_many([0.5, 0.5], 10, seed=0)`。一个刚设好种子的生成器，给出的第一个数是什么？
#
# ??? 答案
#     种子只设一次，放在循环外面。
#
#     {{solution draw_many}}

# %% bug="draw_many"
check(draw_many)

# %% [markdown]
# ### Experiment: how soon does the tail strike? · 10 min · medium
#
# Each item of `texts` is the list of one text's token ranks. Return the share of the texts that have at least one rank above `cutoff`. Once it passes, the cell measures 32 real samples. Guess first: how many are still clean after 40 tokens?
#
# ??? Hint
#     A text has a tail token if its largest rank is above the cutoff.
#
# ??? Solution
#     {{solution share_with_tail}}
#
#     On GPT-2 the share climbs with the length, as the curves above do. By 40 tokens, most samples have a token from past rank 1,000.

# %% [markdown] zh="9c844051"
# ### 做实验：尾部多快就会找上门？ · 10 分钟 · 中等
#
# `texts` 的每一项是一段文本中各词元排名的列表。返回至少有一个排名大于 `cutoff` 的文本所占的比例。通过之后，单元格会测量 32 个真实样本。先猜一猜：40 个词元之后，还有多少是干净的？
#
# ??? 提示
#     如果一段文本的最大排名大于 cutoff，它就含有尾部词元。
#
# ??? 答案
#     {{solution share_with_tail}}
#
#     在 GPT-2 上，这个比例随长度上升，和上面的曲线一样。到 40 个词元时，多数样本都含有排名在 1,000 之后的词元。


# %%
def share_with_tail(texts, cutoff):
    raise NotImplementedError


verdict = check(share_with_tail)
if verdict.passed:
    results = dl.run_many(sample, model, [DREAM] * 32, max_new_tokens=40, seed=0, draw=draw)
    for length in [1, 5, 10, 20, 40]:
        texts = [[step.rank for step in result.steps[:length]] for result in results]
        print(f"within {length:>2} tokens: {share_with_tail(texts, 1000):.0%}")
verdict

# zh: f"within {length:>2} tokens: {share_with_tail(texts, 1000):.0%}" => f"{length:>2} 个词元之内：{share_with_tail(texts, 1000):.0%}"

# %% [markdown]
# ## Test yourself
#
# ??? Does random sampling make every token equally likely?
#     No. Each token is drawn with the probability that the model gave it. In the toy, Engineer comes up 32 times as often as Alien.
#
# ??? Does a seed make the text less random?
#     It makes one run repeatable. Over many seeds the texts vary just as much.
#
# ??? The tail holds 2% at every step. What is the chance that 100 tokens avoid it?
#     $0.98^{100} \approx 0.13$.
#
# ## Recap
#
# - Random sampling draws each token with the model's own probability. A seed makes it repeatable.
# - The tail's tokens are each unlikely, but together they are likely.
# - The tail is unreliable, and one bad token can derail all that follows. The obvious cure is never to gamble, and that is the next lesson.
#
# **Source:** Holtzman et al. (2020), [The Curious Case of Neural Text Degeneration](https://arxiv.org/abs/1904.09751).

# %% [markdown] zh="6c32437b"
# ## 自测
#
# ??? 随机采样会让每个词元的可能性都相同吗？
#     不会。每个词元按模型给它的概率被抽中。在玩具模型里，Engineer 出现的次数是 Alien 的 32 倍。
#
# ??? 种子会让文本变得不那么随机吗？
#     它只是让某一次运行可以重现。换用许多不同的种子，文本的变化一点也不少。
#
# ??? 每一步尾部都占 2%。连续 100 个词元都避开它的概率是多少？
#     $0.98^{100} \approx 0.13$。
#
# ## 小结
#
# - 随机采样按模型自己给出的概率抽取每个词元。种子让它可以重现。
# - 尾部的词元个个都不太可能，合起来却很可能。
# - 尾部不可靠，一个坏词元就可能带偏后面的全部内容。最直接的对策是永不冒险，这就是下一课。
#
# **来源：** Holtzman 等（2020），[The Curious Case of Neural Text Degeneration](https://arxiv.org/abs/1904.09751)。
