# %% [markdown]
# # 09 · Min-p and penalties
#
# **Top-p lets the tail back in when the temperature rises, and it does nothing about repeats. What do today's engines do about that?**
#
# They add more filters: **min-p** for the tail, and three **penalties** for repeats.
#
# In about 45 minutes you will build min-p and a filter that flips a coin, try the penalties, and see why the same settings give different text in different engines.

# %% [markdown] zh="b86674cb"
# # 09 · Min-p 与惩罚项
#
# **温度一升高，top-p 就会把尾部重新放进来，而且它对重复无能为力。当今的推理引擎怎么办？**
#
# 它们加入了更多的过滤器：用 **min-p** 对付尾部，用三种**惩罚**（penalty）对付重复。
#
# 在大约 45 分钟里，你会实现 min-p 和一个会抛硬币的过滤器，试用各种惩罚，并弄清为什么同样的设置在不同引擎里会得到不同的文本。

# %% tags=["setup"]
import os
from functools import partial

import torch

import decoding_lib as dl
from decoding_lib.exercises import check, yours_or_ours
from decoding_lib.filters import presence_penalty, repetition_penalty, temperature, top_p
from decoding_lib.strategies import greedy, sample
from decoding_lib.views import Order, filter_explorer, plots, slider, table

MODEL = os.environ.get("DECODING_MODEL", "HuggingFaceTB/SmolLM2-135M")  # any causal model

# zh: # any causal model => # 任何因果语言模型都可以

# %% [markdown]
# ## Min-p: a floor that follows the favourite
#
# Keep a token if it has at least a given *share* of the best token's probability:
#
# $$\text{keep token } i \text{ if } \; p_i \ge \text{min-p} \times \max_j p_j$$
#
# Despite the name, it is not a fixed least probability.
#
# **Predict:** with min-p = 0.2, can a token with 0.06 survive? The favourite has 0.17 after "The", and 0.55 after "The car".

# %% [markdown] zh="6eb4f9e5"
# ## Min-p：随第一名浮动的门槛
#
# 如果一个词元的概率至少达到最好词元的某个*比例*，就保留它：
#
# $$\text{若 } \; p_i \ge \text{min-p} \times \max_j p_j \; \text{，则保留词元 } i$$
#
# 别被名字误导，它并不是一个固定的最小概率。
#
# **先猜一猜：** min-p = 0.2 时，概率为 0.06 的词元能留下吗？第一名的概率在“The”（英语的定冠词）之后是 0.17，在“The car”（这辆车）之后是 0.55。

# %%
toy = dl.load_toy("car")

for text, row in toy.table.items():
    floor = 0.2 * max(row.values())
    print(
        f"{text}: floor {floor:.3f}, keeps",
        [word for word, prob in row.items() if prob >= floor],
    )

# zh: f"{text}: floor {floor:.3f}, keeps" => f"{text}：门槛 {floor:.3f}，保留"

# %% [markdown]
# ??? Answer
#     It depends on the company. 0.06 is a serious candidate beside 0.17, and an also-ran beside 0.55.
#
# ### Build it: min-p
#
# Return new logits, with each token below the floor masked with `-torch.inf`.
#
# ??? Hint 1
#     Unlike top-p, it needs no sorting. The rule is about probabilities, and you have logits.
#
# ??? Hint 2
#     With `probs = logits.softmax(-1)`, the floor is `p * probs.max()`. `logits.masked_fill(condition, -torch.inf)` masks the tokens for which the condition holds.
#
# ??? Solution
#     {{solution min_p}}

# %% [markdown] zh="d2acfc14"
# ??? 看答案
#     这要看和谁比。在 0.17 旁边，0.06 是个有力的候选；在 0.55 旁边，它只是陪跑。
#
# ### 动手实现：min-p
#
# 返回新的 logit，其中低于门槛的词元都用 `-torch.inf` 掩掉。
#
# ??? 提示 1
#     和 top-p 不同，它不需要排序。规则说的是概率，而你手里的是 logit。
#
# ??? 提示 2
#     令 `probs = logits.softmax(-1)`，门槛就是 `p * probs.max()`。`logits.masked_fill(条件, -torch.inf)` 会掩掉满足条件的词元。
#
# ??? 答案
#     {{solution min_p}}


# %%
def min_p(logits, p):
    raise NotImplementedError


min_p = yours_or_ours(min_p)
check(min_p)

# zh: """Keep the tokens that are at least p times as likely as the best one.""" => """保留概率至少是第一名 p 倍的词元。"""

# %%
plots.distributions(
    toy,
    {f"{text} …": dl.peek(toy, text, [partial(min_p, p=0.2)]) for text in toy.table},
    title="What does min-p keep beside a weak favourite, and beside a strong one?",
    rows=12,
)

# zh: "What does min-p keep beside a weak favourite, and beside a strong one?" => "第一名较弱和较强时，min-p 各留下什么？"

# %% [markdown]
# ## Three penalties
#
# These filters look at the text so far, and lower the logits of the tokens in it. With $c_i$ for the number of times that token $i$ has been generated:
#
# | Penalty | What it does to the logit $z_i$ | Counts the prompt? | Off at |
# |---|---|---|---|
# | **frequency** | subtracts $\text{amount} \times c_i$ | no | 0 |
# | **presence** | subtracts the amount once, if $c_i > 0$ | no | 0 |
# | **repetition** | divides it by the penalty if it is positive, and multiplies it if not | yes | 1 |
#
# OpenAI's Chat Completions API has the first two (its Responses API does not), and transformers has the third. vLLM, an engine for servers, has all three. So does llama.cpp, but by default its penalties see only the last 64 tokens, and in its server those include the prompt.
#
# A filter gets the text by naming it as a parameter: `new` for the generated tokens, and `tokens` for all of them. This one has `bincount` count each id afresh at every step. That is the safe way to remember: a counter kept between calls would be shared by every sample and beam.

# %% [markdown] zh="d7651762"
# ## 三种惩罚
#
# 这些过滤器会查看已有的文本，并调低其中各词元的 logit。记词元 $i$ 已被生成的次数为 $c_i$：
#
# | 惩罚 | 对 logit $z_i$ 做什么 | 计入提示词吗？ | 取何值时关闭 |
# |---|---|---|---|
# | **频率惩罚**（frequency） | 减去 $\text{amount} \times c_i$ | 否 | 0 |
# | **存在惩罚**（presence） | 若 $c_i > 0$，减去一次 amount | 否 | 0 |
# | **重复惩罚**（repetition） | 若为正就除以惩罚值，否则乘以它 | 是 | 1 |
#
# OpenAI 的 Chat Completions API 提供前两种（它的 Responses API 不提供），transformers 提供第三种。面向服务器的引擎 vLLM 三种都有。llama.cpp 也是，但它的惩罚默认只看最后 64 个词元，而且在它的服务器里，这些词元包括提示词。
#
# 过滤器通过参数名获取文本：`new` 是已生成的词元，`tokens` 是全部词元。下面这个过滤器每一步都用 `bincount` 重新数一遍每个 id。这才是安全的记忆方式：如果在两次调用之间保留一个计数器，所有样本和所有束就会共用它。

# %% include=["filters.frequency_penalty"]
# zh: """Subtract `amount` from a token's logit for each time that it has been generated.""" => """一个词元每生成过一次，就从它的 logit 中减去一次 `amount`。"""

# %% [markdown]
# In this toy, "very" has 0.5 and "good" has 0.3, however many times "very" has been said. The gap between their logits is $\log(0.5 / 0.3) = 0.51$.
#
# **Predict:** with an amount of 0.2, which penalty gets greedy search out of the loop, and after how many words?

# %% [markdown] zh="d05fcd89"
# 在这个玩具模型里，不管“very”（很）已经说了多少遍，它的概率总是 0.5，“good”（好）总是 0.3。两者 logit 的差是 $\log(0.5 / 0.3) = 0.51$。
#
# **先猜一猜：** amount 取 0.2 时，哪种惩罚能让贪心搜索跳出循环？要在几个词之后？

# %%
very = dl.load_toy("very")

for penalty in [presence_penalty, frequency_penalty]:
    result = dl.run(
        greedy, very, "It is", max_new_tokens=8, filters=[partial(penalty, amount=0.2)]
    )
    print(f"{penalty.__name__:<18} It is{result.text}")

# zh keeps: "It is", f"{penalty.__name__:<18} It is{result.text}"

# %% [markdown]
# ??? Answer
#     Presence takes 0.2 once, which is not enough. Frequency keeps adding up, and passes 0.51 with the third "very".
#
# ## On SmolLM2
#
# Min-p earns its place at high temperatures. Heat moves mass into the tail, and top-p has to keep that mass. Min-p asks only how each token compares with the best.

# %% [markdown] zh="15a7adf2"
# ??? 看答案
#     存在惩罚只扣一次 0.2，不够。频率惩罚不断累加，到第三个“very”时就超过了 0.51。
#
# ## 在 SmolLM2 上
#
# Min-p 的长处体现在高温下。升温把概率质量推向尾部，而 top-p 不得不保留这些质量。Min-p 只问每个词元与最好的那个相比如何。

# %%
model = dl.load_model(MODEL)
MODEL_FILES = model.folder  # for the transformers cell below
DOOR = "The old lighthouse keeper opened the door and"
cuts = {
    "top-p 0.9": partial(top_p, p=0.9),
    "min-p 0.1": partial(min_p, p=0.1),
    "top-k 40": partial(dl.filters.top_k, k=40),
}
ts = [0.5, 0.75, 1.0, 1.25, 1.5, 2.0]

plots.lines(
    ts,
    {
        name: [dl.peek(model, DOOR, [partial(temperature, t=t), cut]).kept_count for t in ts]
        for name, cut in cuts.items()
    },
    title="How many tokens does each cut let in as the temperature rises?",
    x="temperature, applied first",
    y="tokens kept",
    log="y",
)

# zh: # for the transformers cell below => # 供下面的 transformers 单元格使用
# zh: "How many tokens does each cut let in as the temperature rises?" => "温度升高时，每种截断放进多少词元？"
# zh: "temperature, applied first" => "温度（最先应用）"
# zh: "tokens kept" => "保留的词元数"
# zh keeps: "top-p 0.9", "min-p 0.1", "top-k 40"

# %% [markdown]
# Here is what that means at $T = 1.5$. With top-p the text falls into the tail. With min-p it does not, and nor does it with top-k. What min-p has over top-k is that it follows the model: after "Thank you very" it keeps one token, where top-k still keeps 40.

# %% [markdown] zh="5e36467f"
# 下面看看这在 $T = 1.5$ 时意味着什么。提示词的意思是“年老的灯塔看守人打开门，然后”。用 top-p，文本会掉进尾部（成了乱七八糟的字词）；用 min-p 不会，用 top-k 也不会。min-p 胜过 top-k 的地方在于它跟着模型走：在“Thank you very”（“非常感谢”只差最后一个词）之后它只留一个词元，而 top-k 仍然留 40 个。

# %% tags=["nbval-ignore-output"]
hot = partial(temperature, t=1.5)
dl.compare(
    {
        name: dl.run(sample, model, DOOR, max_new_tokens=24, filters=[hot, cut])
        for name, cut in cuts.items()
    }
)

# %% [markdown]
# And here is greedy search on a prompt that loops.

# %% [markdown] zh="b73992d4"
# 再看贪心搜索在一个会循环的提示词“My favorite color is”（我最喜欢的颜色是）上的表现。

# %%
COLOR = "My favorite color is"
chains = {
    "no penalty": [],
    "frequency 0.5": [partial(frequency_penalty, amount=0.5)],
    "repetition 1.3": [partial(repetition_penalty, penalty=1.3)],
}

dl.compare(
    {
        name: dl.run(greedy, model, COLOR, max_new_tokens=32, filters=f)
        for name, f in chains.items()
    }
)

# zh: "no penalty" => "无惩罚"
# zh: "frequency 0.5" => "频率惩罚 0.5"
# zh: "repetition 1.3" => "重复惩罚 1.3"

# %% [markdown]
# The repetition penalty ends the loop at once. The frequency penalty builds up slowly, so at first it only swaps the loop for a looser one.
#
# ## Build it: a filter that flips a coin
#
# Every cut so far removes the tail. **XTC** ("exclude top choices"), which llama.cpp offers for stories, removes the head. With probability `chance`, it finds the tokens whose probability is above `threshold`, and masks all but the *least* likely of them. So it acts only where the model has more than one good option.
#
# A filter that draws must use the run's own generator, or the seed no longer fixes the text. It gets that by naming a parameter `rng`.
#
# ??? Hint 1
#     There are two cases in which the logits come back as they are. One is the coin. The other is when no token is above the threshold.
#
# ??? Hint 2
#     `rng.random() < chance` is the coin. With `above = logits.softmax(-1) > threshold`, `above.any()` says if there are any, and `logits[above].min()` is the lowest of their logits. Mask what is higher.
#
# ??? Solution
#     {{solution xtc}}

# %% [markdown] zh="4eef8884"
# 重复惩罚立刻终结了循环（“I like blue”，我喜欢蓝色）。频率惩罚是慢慢累积的，所以起初只是把循环换成了一个松散些的循环（“我喜欢把它戴在头发上，我喜欢把它戴在头上……”）。
#
# ## 动手实现：会抛硬币的过滤器
#
# 到目前为止，每种截断去掉的都是尾部。llama.cpp 为写故事提供的 **XTC**（exclude top choices，排除头部选项）去掉的却是头部。它以 `chance` 的概率生效：找出概率高于 `threshold` 的词元，只留下其中*最不*可能的一个，其余的都掩掉。所以只有当模型有不止一个好选项时，它才起作用。
#
# 要抽随机数的过滤器必须使用这次运行自己的随机数生成器，否则种子就不再能确定文本。把一个参数命名为 `rng` 就能得到它。
#
# ??? 提示 1
#     有两种情况下 logit 原样返回。一种取决于硬币，另一种是没有任何词元高于阈值。
#
# ??? 提示 2
#     `rng.random() < chance` 就是硬币。令 `above = logits.softmax(-1) > threshold`，`above.any()` 表示有没有这样的词元，`logits[above].min()` 是它们当中最低的 logit。把比它高的掩掉。
#
# ??? 答案
#     {{solution xtc}}


# %%
def xtc(logits, rng, threshold, chance):
    raise NotImplementedError


xtc = yours_or_ours(xtc)
check(xtc)

# zh: """Now and then, remove all the tokens above the threshold but the least likely of them.""" => """时不时地移除高于阈值的词元，只留下其中最不可能的一个。"""

# %% [markdown]
# Here it is with greedy search, so the only luck is your coin's. The same seed gives the same text again.

# %% [markdown] zh="61fbce73"
# 下面把它和贪心搜索配合使用，所以唯一的运气来自你的硬币。种子相同，文本就相同。

# %% tags=["nbval-ignore-output"]
coin = [partial(xtc, threshold=0.1, chance=0.5)]
dl.compare(
    {
        name: dl.run(greedy, model, COLOR, max_new_tokens=20, filters=coin, seed=seed)
        for name, seed in [("seed 0", 0), ("seed 1", 1), ("seed 0 again", 0)]
    }
)

# zh: "seed 0" => "种子 0"
# zh: "seed 1" => "种子 1"
# zh: "seed 0 again" => "再用种子 0"

# %% [markdown]
# ## Same numbers, different engines
#
# Engines do not agree on the order of the filters, or on what is switched on by default.
#
# | Engine, as read in its source | Order | On unless you say otherwise |
# |---|---|---|
# | transformers 5.27.1 | penalty, **temperature**, top-k, top-p, min-p | top-k 50, and the model's own presets |
# | vLLM, commit `3e34265` | penalties, **temperature**, min-p, top-k and top-p | (not compared here) |
# | llama.cpp, commit `c25eb6f` | penalties, top-k, top-p, min-p, **temperature** | temperature 0.8, top-k 40, top-p 0.95, min-p 0.05 |
#
# With temperature last, the cuts see the model's own distribution, and heat only stirs what is left.

# %% [markdown] zh="660770b4"
# ## 同样的数字，不同的引擎
#
# 各个引擎在过滤器的顺序上并不一致，默认开启哪些也不一致。
#
# | 引擎（据其源代码） | 顺序 | 不指定时默认开启 |
# |---|---|---|
# | transformers 5.27.1 | 惩罚、**温度**、top-k、top-p、min-p | top-k 50，以及模型自带的预设 |
# | vLLM，提交 `3e34265` | 惩罚、**温度**、min-p、top-k 和 top-p | （此处不作比较） |
# | llama.cpp，提交 `c25eb6f` | 惩罚、top-k、top-p、min-p、**温度** | 温度 0.8、top-k 40、top-p 0.95、min-p 0.05 |
#
# 温度放在最后时，各种截断看到的是模型自己的分布，升温只能搅动剩下的那些词元。

# %%
cut = [partial(top_p, p=0.95), partial(min_p, p=0.1)]
orders = {"temperature first": [hot, *cut], "temperature last": [*cut, hot]}
panels = {name: dl.peek(model, "He was born in New", chain) for name, chain in orders.items()}

print({name: seen.kept_count for name, seen in panels.items()})
plots.distributions(
    model, panels, title="Do the same three settings give the same distribution?", rows=8
)

# zh: "temperature first" => "温度在最前"
# zh: "temperature last" => "温度在最后"
# zh: "Do the same three settings give the same distribution?" => "同样的三项设置，分布也一样吗？"

# %% [markdown]
# With the heat first, eight tokens get through and York has 0.46. With the heat last, three get through and York has 0.66.
#
# Click a filter's button to move it one place earlier. Can you find two filters whose order makes no difference?

# %% [markdown] zh="420f732b"
# 提示词“He was born in New”是“他出生在纽……”，接上 York 就是纽约。先升温，有八个词元通过，York 的概率是 0.46。最后升温，只有三个通过，York 是 0.66。
#
# 点击某个过滤器的按钮，可以把它往前挪一位。你能找到顺序无关紧要的两个过滤器吗？


# %%
def filters(order, penalty, t, p, floor):
    named = {
        "penalty": partial(repetition_penalty, penalty=penalty),
        "temperature": partial(temperature, t=t),
        "top-p": partial(top_p, p=p),
        "min-p": partial(min_p, p=floor),
    }
    return [named[name] for name in order]


filter_explorer(
    model,
    "He was born in New",
    filters,
    length=24,
    order=Order("order of the filters", ["penalty", "temperature", "top-p", "min-p"]),
    penalty=slider("penalty", 1, 2, 1, 0.05),
    t=slider("temperature", 0, 3, 1.5, 0.1),
    p=slider("top-p", 0, 1, 0.95, 0.01),
    floor=slider("min-p", 0, 1, 0.1, 0.01),
)

# zh: "penalty" => "惩罚"
# zh: "temperature" => "温度"
# zh: "order of the filters" => "过滤器的顺序"
# zh keeps: "top-p", "min-p", "He was born in New"

# %% [markdown]
# ## Where it breaks
#
# **The repetition penalty depends on something meaningless.** Adding one number to all the logits changes no probability (lesson 00). But it does change what *dividing* a logit does. Below, two tokens are equally likely, and the first has been seen.

# %% [markdown] zh="cc3e4140"
# ## 哪里会出问题
#
# **重复惩罚依赖于一个毫无意义的量。** 给所有 logit 加上同一个数，任何概率都不会变（第 00 课）。但这会改变对 logit 做*除法*的效果。下面，两个词元的概率相同，而第一个已经出现过。


# %%
def chance_of_repeat(logit):
    return float(
        repetition_penalty(torch.tensor([logit, logit]), [0], penalty=1.3).softmax(-1)[0]
    )


table(
    ["both logits", "chance of the seen token"],
    [[z, chance_of_repeat(z)] for z in [0.0, 2.0, 14.0, -90.0]],
)

# zh: "both logits" => "两者的 logit"
# zh: "chance of the seen token" => "已出现词元的概率"

# %% [markdown]
# The same 1.3 does nothing, or a little, or amounts to a ban. This is not far-fetched: after "My favorite color is", SmolLM2's best logit is about 14, and GPT-2's is about −90. A value tuned on one model says little about another. The two penalties that subtract have no such flaw.
#
# **A penalty cannot tell a loop from a needed word.**

# %% [markdown] zh="0e16dce6"
# 同样是 1.3，可能毫无作用，可能略有作用，也可能等同于禁止。这并非牵强的假设：在“My favorite color is”之后，SmolLM2 最高的 logit 约为 14，GPT-2 则约为 −90。在一个模型上调好的值，对另一个模型没有多少参考价值。做减法的那两种惩罚没有这个缺陷。
#
# **惩罚分不清循环和必须用到的词。**（下面的提示词是：“密码是 blue moon river。我再说一遍，密码是”。）

# %%
COPY = "The password is blue moon river. I repeat, the password is"
chains = {"no penalty": [], "repetition 1.5": [partial(repetition_penalty, penalty=1.5)]}

dl.compare(
    {
        name: dl.run(greedy, model, COPY, max_new_tokens=4, filters=f)
        for name, f in chains.items()
    }
)

# zh: "repetition 1.5" => "重复惩罚 1.5"

# %% [markdown]
# With the penalty, the model dodges the tokens that it has seen by writing them with capitals, and the password is wrong. Keep penalties off for code, for JSON and for anything that quotes.
#
# ## The same in transformers

# %% [markdown] zh="e2988a2c"
# 加上惩罚后，模型为了躲开见过的词元，改用了大写字母（Blue Moon River），于是密码错了。写代码、写 JSON，以及任何需要引用原文的场合，都请关掉惩罚。
#
# ## 在 transformers 中

# %% tags=["nbval-ignore-output"]
from transformers import AutoModelForCausalLM, AutoTokenizer, logging

logging.disable_progress_bar()
name = globals().get("MODEL_FILES", "HuggingFaceTB/SmolLM2-135M")
tokenizer = AutoTokenizer.from_pretrained(name)
network = AutoModelForCausalLM.from_pretrained(name, dtype="float32")

inputs = tokenizer("The old lighthouse keeper opened the door and", return_tensors="pt")
settings = dict(do_sample=True, repetition_penalty=1.3, temperature=1.5, top_k=0, min_p=0.1)
output = network.generate(
    **inputs, **settings, max_new_tokens=16, output_scores=True, return_dict_in_generate=True
)
print(tokenizer.decode(output.sequences[0]))

# %%
network = None  # give its memory back
prompt = model.encode(DOOR)
ours = min_p(temperature(repetition_penalty(model.logits([prompt])[0], prompt, 1.3), 1.5), 0.1)
print("Same distribution:", dl.metrics.same_distribution(ours, output.scores[0][0]))

# zh: # give its memory back => # 释放它占用的内存
# zh: "Same distribution:" => "分布相同："

# %% [markdown]
# ## Exercises
#
# ### Find the bug: a penalty that rewards · 5 min · easy
#
# This repetition penalty, of 1 or more, would work on SmolLM2's leading tokens, and make GPT-2 loop more than ever.
#
# ??? Hint
#     Which is larger, −90 or −90 / 1.3?
#
# ??? Solution
#     {{solution penalise}}

# %% [markdown] zh="61b02c93"
# ## 练习
#
# ### 找错：变成奖励的惩罚 · 5 分钟 · 简单
#
# 这个重复惩罚（取值不小于 1）对 SmolLM2 排在前面的词元有效，却会让 GPT-2 比以往更爱循环。
#
# ??? 提示
#     −90 和 −90 / 1.3，哪个更大？
#
# ??? 答案
#     {{solution penalise}}

# %% bug="penalise"
check(penalise)

# %% [markdown]
# ### Experiment: when does the order matter? · 10 min · medium
#
# Return two counts: the tokens that survive a temperature `t` above 0 followed by min-p `p`, and those that survive the other order. Once it passes, the cell tries three temperatures. Which count will stay the same?
#
# ??? Hint
#     Call `temperature` and `min_p`. `logits.isfinite().sum()` counts the survivors.
#
# ??? Solution
#     {{solution survivors}}
#
#     With temperature last, the count is the same for any $T$ above 0. With it first, the count is smaller below $T = 1$, equal at 1, and larger above.

# %% [markdown] zh="1beae0c8"
# ### 做实验：顺序什么时候有影响？ · 10 分钟 · 中等
#
# 返回两个数：先用温度 `t`（大于 0） 再用 min-p `p` 留下的词元个数，以及相反顺序留下的个数。通过之后，单元格会尝试三种温度。哪个数会保持不变？
#
# ??? 提示
#     调用 `temperature` 和 `min_p`。`logits.isfinite().sum()` 可以数出留下的词元。
#
# ??? 答案
#     {{solution survivors}}
#
#     只要 $T$ 大于 0，温度放在最后，个数始终不变。温度放在最前，个数在 $T = 1$ 以下较小，在 1 处相等，在 1 以上较大。


# %%
def survivors(logits, t, p):
    raise NotImplementedError


verdict = check(survivors)
if verdict.passed:
    for t in [0.5, 1.0, 2.0]:
        print(f"T = {t}: {survivors(model.logits([model.encode(DOOR)])[0], t, 0.1)}")
verdict

# %% [markdown]
# ## Test yourself
#
# ??? The favourite has 0.04, and min-p is 0.1. Does a token with 0.01 survive?
#     Yes. The floor is $0.1 \times 0.04 = 0.004$.
#
# ??? Which penalty grows as a long text goes on using "the"?
#     The frequency penalty. In time it pushes down even the commonest words, and the text has to steer round them.
#
# ??? You copy your settings from llama.cpp to transformers, and the text gets wilder. Why?
#     transformers applies temperature before the cuts, so above $T = 1$ more tokens survive. llama.cpp also had top-p and min-p on by default.
#
# ## Recap
#
# - Min-p cuts at a share of the favourite's probability, and holds up better than top-p under heat.
# - Frequency and presence penalties subtract. The repetition penalty divides, and so depends on the model.
# - A sampler is an ordered list of filters. To reproduce one, you need the order and the defaults too.
#
# **Sources:** Nguyen et al. (2024), [Turning Up the Heat: Min-p Sampling](https://arxiv.org/abs/2407.01082); transformers' `generation/utils.py`; vLLM's `v1/sample/sampler.py` and, at commit `0035860`, `model_executor/layers/utils.py`; llama.cpp's `common/common.h`, and `init_sampler` in its server.

# %% [markdown] zh="75216dd2"
# ## 自测
#
# ??? 第一名的概率是 0.04，min-p 是 0.1。概率为 0.01 的词元能留下吗？
#     能。门槛是 $0.1 \times 0.04 = 0.004$。
#
# ??? 长文本不断用到“the”（英语里最常用的词）时，哪种惩罚会越来越大？
#     频率惩罚。时间一长，连最常用的词也会被它压下去，文本只好绕着它们走。
#
# ??? 你把设置从 llama.cpp 照搬到 transformers，文本变得更狂野了。为什么？
#     transformers 在截断之前应用温度，所以 $T = 1$ 以上时会有更多词元留下。另外，llama.cpp 默认还开着 top-p 和 min-p。
#
# ## 小结
#
# - Min-p 按第一名概率的某个比例截断，在高温下比 top-p 更稳。
# - 频率惩罚和存在惩罚做减法。重复惩罚做除法，因此效果因模型而异。
# - 采样器是一个有序的过滤器列表。要复现它，还得知道顺序和默认值。
#
# **来源：** Nguyen 等（2024），[Turning Up the Heat: Min-p Sampling](https://arxiv.org/abs/2407.01082)；transformers 的 `generation/utils.py`；vLLM 的 `v1/sample/sampler.py`，以及提交 `0035860` 中的 `model_executor/layers/utils.py`；llama.cpp 的 `common/common.h` 及其服务器中的 `init_sampler`。
