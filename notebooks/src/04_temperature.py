# %% [markdown]
# # 04 · Temperature
#
# **Searching for the likeliest text is dull, and sampling is wild. Is there a dial between them?**
#
# There is, and it is one division. In about 35 minutes you will see what **temperature** does to a distribution, what it can never do, and why no setting of it is right for every step.

# %% [markdown] zh="b1ad99d6"
# # 04 · 温度
#
# **搜索概率最大的文本太乏味，采样又太狂野。两者之间有没有一个旋钮？**
#
# 有，而且只是一次除法。在大约 35 分钟里，你会看到**温度**（temperature）对分布做了什么、它永远做不到什么，以及为什么没有哪个温度适合每一步。

# %% tags=["setup"]
import os
from functools import partial

import torch

import decoding_lib as dl
from decoding_lib.exercises import check, yours_or_ours
from decoding_lib.metrics import entropy
from decoding_lib.strategies import sample
from decoding_lib.views import filter_explorer, plots, stops, table

MODEL = os.environ.get("DECODING_MODEL", "openai-community/gpt2")  # any causal model

# zh: # any causal model => # 任何因果语言模型都可以

# %% [markdown]
# ## Divide, then softmax
#
# Before softmax, divide every logit by a number $T$, the temperature:
#
# $$p_i = \frac{e^{z_i / T}}{\sum_j e^{z_j / T}}$$
#
# Only the gaps between logits matter (lesson 00). $T = 0.5$ doubles every gap, and $T = 2$ halves it.
#
# **Predict:** Teacher has 0.09 and Alien has 0.01. Is there a temperature at which Alien overtakes Teacher?

# %% [markdown] zh="528ddaff"
# ## 先除，再 softmax
#
# 在 softmax 之前，把每个 logit 除以一个数 $T$，即温度：
#
# $$p_i = \frac{e^{z_i / T}}{\sum_j e^{z_j / T}}$$
#
# 起作用的只是 logit 之间的差距（第 00 课）。$T = 0.5$ 把每个差距加倍，$T = 2$ 把它减半。
#
# **先猜一猜：** 在“我梦想成为一名……”之后，Teacher（教师）是 0.09，Alien（外星人）是 0.01。有没有某个温度能让 Alien 超过 Teacher？

# %%
toy = dl.load_toy("dream")
DREAM = "I have a dream of being a"
logits = toy.logits([toy.encode(DREAM)])[0, :5]  # the five jobs

table(
    ["T", *toy.words[:5]],
    [[str(t), *(logits / t).softmax(-1).tolist()] for t in [0.01, 0.1, 0.5, 1, 2, 100]],
)

# zh: # the five jobs => # 五个职业

# %% [markdown]
# ??? Answer
#     There is not. Dividing by a positive number keeps the order, so **temperature never changes a rank**. It only changes how much the leaders lead by.
#
# - As $T$ falls to 0, the best token takes everything: greedy search.
# - At $T = 1$ nothing changes: plain random sampling. It is *not* "no randomness".
# - As $T$ grows, all the possible tokens become equally likely: a **uniform** distribution.
#
# ## Build it: the filter
#
# A **filter** takes a tensor of logits and returns new *logits*. `sample` from lesson 01 applies it before each draw, and softmax comes later. Leave the tensor that you were given unchanged: `logits.clone()` makes a copy. Minus infinity is `-torch.inf`.
#
# Make it work for `t = 0` too, where it should act as greedy search does: the best token gets all the probability.
#
# ??? Hint 1
#     Above 0 it is one operation. For `t = 0`, which logit gives a token the probability 0?
#
# ??? Hint 2
#     `torch.full_like(logits, -torch.inf)` is a new row in which every token is impossible. Give position `logits.argmax()` any finite logit.
#
# ??? Solution
#     {{solution temperature}}

# %% [markdown] zh="acbd247d"
# ??? 看答案
#     没有。除以正数不改变顺序，所以**温度从不改变排名**。它改变的只是领先者领先多少。
#
# - $T$ 趋于 0 时，最好的词元独占一切：这是贪心搜索。
# - $T = 1$ 时什么都不变：这是普通的随机采样，*并不是*“没有随机性”。
# - $T$ 不断增大时，所有可能的词元变得一样可能：这是**均匀**（uniform）分布。
#
# ## 动手实现：过滤器
#
# **过滤器**（filter）接收一个 logit 张量，返回新的 *logit*。第 01 课的 `sample` 会在每次抽取之前应用它，softmax 是之后的事。不要改动传给你的张量：`logits.clone()` 可以得到一个副本。负无穷写作 `-torch.inf`。
#
# `t = 0` 时它也要能用，效果应当和贪心搜索一样：全部概率都归最好的词元。
#
# ??? 提示 1
#     `t` 大于 0 时只需一步运算。`t = 0` 时，什么样的 logit 能让一个词元的概率为 0？
#
# ??? 提示 2
#     `torch.full_like(logits, -torch.inf)` 是新的一行，其中每个词元都不可能出现。给位置 `logits.argmax()` 任意一个有限的 logit 即可。
#
# ??? 答案
#     {{solution temperature}}


# %%
def temperature(logits, t):
    raise NotImplementedError


temperature = yours_or_ours(temperature)
check(temperature)

# zh: """Divide the logits by t: below 1 sharpens the distribution, above 1 flattens it.""" => """把 logit 除以 t：小于 1 使分布变尖，大于 1 使分布变平。"""
# zh: # we cannot divide by 0, so take the limit: only the best token is left => # 不能除以 0，所以取极限：只留下最好的词元

# %% [markdown]
# `partial(temperature, t=0.5)` is the function with `t` filled in, ready to go in a list of filters. In the figure, the outlines are the probabilities before the filter.

# %% [markdown] zh="392cf66b"
# `partial(temperature, t=0.5)` 是填好了 `t` 的函数，可以直接放进过滤器列表。图中的空心框是过滤之前的概率。

# %%
plots.distributions(
    toy,
    {f"T = {t}": dl.peek(toy, DREAM, [partial(temperature, t=t)]) for t in [0.2, 1, 5]},
    title="Who gains at a low temperature, and who at a high one?",
)

# zh: "Who gains at a low temperature, and who at a high one?" => "低温时谁得益？高温时呢？"

# %% [markdown]
# At $T = 0.2$ Teacher and Alien have all but gone. At $T = 5$ Alien has twelve times its old share, and is still last.
#
# ## On GPT-2
#
# GPT-2 ranks `␣blue` only third after this prompt. So no temperature can make it the favourite.

# %% [markdown] zh="e978920b"
# $T = 0.2$ 时，Teacher 和 Alien 几乎消失了。$T = 5$ 时，Alien 的份额是原来的十二倍，但仍排在最后。
#
# ## 在 GPT-2 上
#
# 在提示词“The color of sky is”（天空的颜色是）之后，GPT-2 只把 `␣blue`（蓝色）排在第三。所以任何温度都不能让它成为第一名。

# %%
model = dl.load_model(MODEL)
MODEL_FILES = model.folder  # for the transformers cell below
SKY = "The color of sky is"
heats = [0.1, 0.7, 0.9, 100]

print(dl.next_tokens(model, SKY, n=3))
plots.distributions(
    model,
    {f"T = {t}": dl.peek(model, SKY, [partial(temperature, t=t)]) for t in heats},
    title="Where does the mass go as the temperature rises?",
    rows=6,
)

# zh: # for the transformers cell below => # 供下面的 transformers 单元格使用
# zh: "Where does the mass go as the temperature rises?" => "温度升高时，概率质量去了哪里？"

# %% [markdown]
# Watch the "all others" bar: it goes from nothing to everything. At $T = 0.1$ two tokens share the lot. Here are three texts from one seed.

# %% [markdown] zh="6a727758"
# 请看“其余全部”那一条：它从一无所有变成了囊括一切。$T = 0.1$ 时，两个词元瓜分了全部概率。下面是同一个种子生成的三段文本。（大意：0.1 时反复说“天空的颜色是天空的颜色”；0.7 时是“日食中最重要的因素之一……”；0.9 时是“我们对事件的整体体验中最重要的、即便并不存在的因素之一……”。）


# %%
def sample_at(t):
    return dl.run(sample, model, SKY, max_new_tokens=24, filters=[partial(temperature, t=t)])


dl.compare({f"T = {t}": sample_at(t) for t in [0.1, 0.7, 0.9]})

# %% [markdown]
# One seed proves little, so here are eight texts at each temperature. We count those that repeat a run of four words, and those that have a tail token, from past rank 1,000.

# %% [markdown] zh="31afd700"
# 一个种子说明不了什么，所以下面在每个温度下各写八段文本。我们数一数有几段重复了连续四个词，又有几段含有排名在 1,000 之后的尾部词元。

# %%
counts = []
for t in [0.1, 0.7, 0.9, 1.2]:
    texts = dl.run_many(sample, model, [SKY] * 8, 40, filters=[partial(temperature, t=t)])
    repeating = sum(dl.metrics.rep_n(each.text, 4) > 0 for each in texts)
    with_tail = sum(any(step.rank > 1000 for step in each.steps) for each in texts)
    counts.append([str(t), repeating, with_tail])

table(["T", "of 8 texts: repeat themselves", "have a tail token"], counts)

# zh: "of 8 texts: repeat themselves" => "8 段文本中：有重复的"
# zh: "have a tail token" => "含尾部词元的"

# %% [markdown]
# Cold texts loop, as greedy ones do, and hot ones fall into the tail. From about 0.5 to 0.8 the two together are rarest, though neither is ruled out. At 100 the model hardly has a say:

# %% [markdown] zh="b5e355eb"
# 低温的文本像贪心搜索那样陷入循环，高温的文本则掉进尾部。大约在 0.5 到 0.8 之间，两种问题合起来最少，但哪一种都没有被排除。到了 100，模型几乎说不上话了（写出的只是一堆互不相干的单词和碎片）：

# %% tags=["nbval-ignore-output"]
sample_at(100)

# %% [markdown]
# ### Measuring the spread
#
# **Entropy** puts a number on how undecided a distribution is:
#
# $$H = -\sum_i p_i \log_2 p_i$$
#
# It is measured in **bits**. One certain token gives 0 bits, and $2^H$ equally likely tokens give $H$ bits.

# %% [markdown] zh="2a99df68"
# ### 度量分散的程度
#
# **熵**（entropy）用一个数来表示分布有多么拿不定主意：
#
# $$H = -\sum_i p_i \log_2 p_i$$
#
# 它的单位是**比特**（bit）。只有一个确定的词元时是 0 比特，$2^H$ 个等可能的词元则是 $H$ 比特。

# %%
ts = torch.linspace(0.05, 3, 80).tolist()
rows = {text: model.logits([model.encode(text)])[0] for text in [SKY, "Thank you very"]}

plots.lines(
    ts,
    {f"{text} …": [entropy(temperature(row, t)) for t in ts] for text, row in rows.items()},
    title="How does each prompt's entropy change with T?",
    x="temperature",
    y="entropy (bits)",
    levels={"uniform": entropy(torch.zeros(model.vocab_size))},
)

# zh: "How does each prompt's entropy change with T?" => "各提示词的熵怎样随 T 变化？"
# zh: "temperature" => "温度"
# zh: "entropy (bits)" => "熵（比特）"
# zh: "uniform" => "均匀分布"
# zh keeps: "Thank you very"

# %% [markdown]
# At $T = 1$ the sky prompt has about 9 bits, like a choice among 500 equal tokens, while "Thank you very" has almost none. Both curves climb towards the uniform distribution's 15.6 bits.
#
# Now turn the dial yourself. The seed stays fixed, so the text changes only where the temperature made a difference. Where does it stop looping, and where does it stop making sense?

# %% [markdown] zh="bff89d9d"
# $T = 1$ 时，关于天空的提示词约有 9 比特，相当于在 500 个等可能的词元中做选择，而“Thank you very”（“非常感谢”只差最后一个词，后面几乎只能接 much）几乎为零。两条曲线都朝着均匀分布的 15.6 比特攀升。
#
# 现在你自己来转动旋钮。种子保持不变，所以文本只在温度起了作用的地方改变。它从哪里开始不再循环，又从哪里开始讲不通？


# %%
def filters(t):
    return [partial(temperature, t=t)]


dial = [i / 10 for i in range(16)] + [2.0, 5.0, 100.0]
filter_explorer(model, SKY, filters, t=stops("temperature", dial, 0.7))

# %% [markdown]
# ## Where it breaks
#
# One dial moves two things. We would like variety among the good tokens, and no tokens from the tail. Temperature trades one against the other.

# %% [markdown] zh="e3135519"
# ## 哪里会出问题
#
# 一个旋钮同时牵动两件事。我们希望在好的词元之间有变化，又不要尾部的词元。温度只能拿一样去换另一样。


# %%
def shares(t):
    ranked = temperature(rows[SKY], t).softmax(-1).sort(descending=True).values
    return [str(t), float(ranked[:2].sum()), float(ranked[1000:].sum())]


table(
    ["T", "the top two tokens", "the tail past rank 1,000"],
    [shares(t) for t in [0.3, 0.7, 1, 1.5]],
)

# zh: "the top two tokens" => "前两名词元"
# zh: "the tail past rank 1,000" => "1,000 名之后的尾部"

# %% [markdown]
# At 0.3 the tail is almost gone, but two tokens have 0.87. At 1.5 those two have let go, and the tail has 0.42. 0.7 is a compromise. This is only the first step, and most later ones have less in the tail, but the risk returns at each of them. A low temperature shrinks the tail, and no $T$ above 0 removes it. For that we need scissors.
#
# ## The same in transformers
#
# transformers rejects `temperature=0` when sampling. Use `do_sample=False` for that.

# %% [markdown] zh="63c79aee"
# 在 0.3 时尾部几乎消失，但两个词元就占了 0.87。在 1.5 时这两个词元松了手，尾部却占到 0.42。0.7 是一种折中。这只是第一步，后面多数步骤的尾部更小，但风险每一步都会再来一次。低温能缩小尾部，可任何大于 0 的 $T$ 都去不掉它。要去掉它，我们需要一把剪刀。
#
# ## 在 transformers 中
#
# 采样时，transformers 不接受 `temperature=0`。这种情况请用 `do_sample=False`。

# %% tags=["nbval-ignore-output"]
from transformers import AutoModelForCausalLM, AutoTokenizer, logging

logging.disable_progress_bar()
name = globals().get("MODEL_FILES", "openai-community/gpt2")
tokenizer = AutoTokenizer.from_pretrained(name)
network = AutoModelForCausalLM.from_pretrained(name, dtype="float32")

inputs = tokenizer("The color of sky is", return_tensors="pt")
settings = dict(do_sample=True, temperature=0.7, top_k=0, max_new_tokens=16)
output = network.generate(
    **inputs, **settings, output_scores=True, return_dict_in_generate=True
)
print(tokenizer.decode(output.sequences[0]))

# %%
network = None  # give its memory back
print(
    "Same distribution:",
    dl.metrics.same_distribution(temperature(rows[SKY], 0.7), output.scores[0][0]),
)

# zh: # give its memory back => # 释放它占用的内存
# zh: "Same distribution:" => "分布相同："

# %% [markdown]
# ## Exercises
#
# ### Find the bug: temperature without logits · 5 min · easy
#
# Some APIs give you only probabilities. This should return them as they would be at a temperature `t` above 0.
#
# ??? Hint
#     At `t=1` nothing should change. Does it? What undoes the exponential in softmax?
#
# ??? Solution
#     {{solution reheat}}

# %% [markdown] zh="3a0089e1"
# ## 练习
#
# ### 找错：没有 logit 时的温度 · 5 分钟 · 简单
#
# 有些 API 只给你概率。这个函数应当返回它们在温度 `t`（大于 0）下的样子。
#
# ??? 提示
#     `t=1` 时应当什么都不变。是这样吗？什么运算能抵消 softmax 里的指数？
#
# ??? 答案
#     {{solution reheat}}

# %% bug="reheat"
check(reheat)

# %% [markdown]
# ### Experiment: when does the favourite lose its majority? · 10 min · medium
#
# Return the first temperature in the list `ts` at which the likeliest token has less than 0.5, or `None`. Once it passes, the cell tries three prompts. Guess their order first.
#
# ??? Hint
#     For each `t`, look at `(logits / t).softmax(-1).max()`.
#
# ??? Solution
#     {{solution tipping_point}}
#
#     On GPT-2 the answers lie far apart: well below 1 for the name, and well above 1 for the thanks. One temperature is hot for one step and cold for another.

# %% [markdown] zh="898d9579"
# ### 做实验：第一名何时失去过半优势？ · 10 分钟 · 中等
#
# 返回列表 `ts` 中第一个使最可能的词元概率低于 0.5 的温度；没有则返回 `None`。通过之后，单元格会尝试三个提示词（“我的名字是”“他出生在 New……”和“非常感……”；New 是纽约等地名的前半截）。先猜猜它们的大小顺序。
#
# ??? 提示
#     对每个 `t`，看看 `(logits / t).softmax(-1).max()`。
#
# ??? 答案
#     {{solution tipping_point}}
#
#     在 GPT-2 上，几个答案相差很远：人名那一句远低于 1，道谢那一句远高于 1。同一个温度，对这一步算热，对另一步却算冷。


# %%
def tipping_point(logits, ts):
    raise NotImplementedError


verdict = check(tipping_point)
if verdict.passed:
    for text in ["My name is", "He was born in New", "Thank you very"]:
        row = model.logits([model.encode(text)])[0]
        print(f"{text:<20} T = {tipping_point(row, [i / 10 for i in range(1, 31)])}")
verdict

# zh keeps: "My name is", "He was born in New"

# %% [markdown]
# ## Test yourself
#
# ??? Is T = 1 deterministic?
#     No. It is the model's own distribution. The deterministic end is $T = 0$.
#
# ??? One token is 4 times as likely as another. What is the ratio at T = 0.5? At T = 2?
#     16, and 2. The ratio is raised to the power $1/T$.
#
# ??? Does temperature change what greedy search writes?
#     No. The ranks stay the same, so the `argmax` does too.
#
# ## Recap
#
# - Temperature divides the logits: below 1 it sharpens, and above 1 it flattens.
# - It runs from greedy search to uniform noise, and never changes a rank.
# - It cannot remove the tail without also removing the variety.
#
# **Source:** Holtzman et al. (2020), [The Curious Case of Neural Text Degeneration](https://arxiv.org/abs/1904.09751).

# %% [markdown] zh="86fe7591"
# ## 自测
#
# ??? T = 1 是确定性的吗？
#     不是。它就是模型自己的分布。确定性的那一端是 $T = 0$。
#
# ??? 一个词元的概率是另一个的 4 倍。T = 0.5 时比值是多少？T = 2 时呢？
#     16 和 2。比值变成了原来的 $1/T$ 次方。
#
# ??? 温度会改变贪心搜索写出的内容吗？
#     不会。排名不变，`argmax` 也就不变。
#
# ## 小结
#
# - 温度是 logit 的除数：小于 1 使分布变尖，大于 1 使分布变平。
# - 它从贪心搜索一直过渡到均匀噪声，而且从不改变排名。
# - 它没法只去掉尾部而不去掉变化。
#
# **来源：** Holtzman 等（2020），[The Curious Case of Neural Text Degeneration](https://arxiv.org/abs/1904.09751)。
