# %% [markdown]
# # 08 · Comparing the strategies
#
# **Each strategy looked good on the example that we chose for it. Which one should you use?**
#
# One text proves little. In about 40 minutes you will put numbers on repetition and on nonsense, run all seven strategies on the same prompts, and see which of them write most like a person.

# %% [markdown] zh="9eb93d8f"
# # 08 · 比较各种策略
#
# **在我们为它挑选的例子上，每种策略看起来都不错。到底该用哪一种？**
#
# 一段文本证明不了什么。在大约 40 分钟里，你会把重复和胡言乱语量化，在同一组提示词上运行全部七种策略，看看哪些写得最像人。

# %% tags=["setup"]
import os
import json
import math
import time
from functools import partial

import decoding_lib as dl
from decoding_lib.exercises import check
from decoding_lib.filters import temperature, top_k, top_p
from decoding_lib.strategies import beam_search, contrastive_search, greedy, sample
from decoding_lib.views import playground, plots, progress, table

MODEL = os.environ.get("DECODING_MODEL", "HuggingFaceTB/SmolLM2-135M")  # any causal model

# zh: # any causal model => # 任何因果语言模型都可以

# %% [markdown]
# ## Measuring repetition
#
# Cut a text into its n-grams, this time of words. **rep-n** is the percentage of them that are repeats, and **diversity** combines three sizes into one number from 0 to 1:
#
# $$\text{rep-}n = 100 \left(1 - \frac{\text{distinct } n\text{-grams}}{\text{all } n\text{-grams}}\right) \qquad \text{diversity} = \prod_{n=2}^{4} \left(1 - \frac{\text{rep-}n}{100}\right)$$
#
# **Predict:** what is rep-2 for "I love it I love it"?

# %% [markdown] zh="9337981a"
# ## 度量重复
#
# 把文本切成 n 元组，这一次以单词为单位。**rep-n** 是其中重复项所占的百分比，**多样性**（diversity）把三种长度合成一个 0 到 1 之间的数：
#
# $$\text{rep-}n = 100 \left(1 - \frac{\text{不同的 } n \text{ 元组数}}{\text{全部 } n \text{ 元组数}}\right) \qquad \text{多样性} = \prod_{n=2}^{4} \left(1 - \frac{\text{rep-}n}{100}\right)$$
#
# **先猜一猜：** “I love it I love it”（我爱它我爱它，共六个词）的 rep-2 是多少？

# %%
words, replay = dl.metrics.words, dl.replay
found = words("I love it I love it")
pairs = list(zip(found, found[1:]))

print(pairs)
print(f"{len(set(pairs))} distinct among {len(pairs)}")

# zh: f"{len(set(pairs))} distinct among {len(pairs)}" => f"共 {len(pairs)} 个词对，不同的有 {len(set(pairs))} 个"
# zh keeps: "I love it I love it"

# %% [markdown]
# ??? Answer
#     Two of the five pairs are repeats, so rep-2 is 40. Likewise rep-3 is 25 and rep-4 is 0, so the diversity is $0.6 \times 0.75 \times 1 = 0.45$.
#
# ## Measuring nonsense
#
# Random words have perfect diversity, so we need a second number. **Perplexity** says how surprised the model is by a text of $N$ tokens:
#
# $$\text{perplexity} = \exp\left(-\frac{1}{N} \sum_t \log P(x_t \mid x_1, \dots, x_{t-1})\right)$$
#
# A perplexity of 10 means "as surprised as if every token had been one of 10 equal choices". We always use the model's own probabilities, before any filter.
#
# Our third number, **coherence**, asks if the text has anything to do with its prompt. It is how much higher the text's log-probability is with the prompt than without it, per token. (Papers define coherence in several ways, mostly with a second model.)

# %% [markdown] zh="c50b12c0"
# ??? 看答案
#     五个词对中有两个是重复的，所以 rep-2 是 40。同理，rep-3 是 25，rep-4 是 0，因此多样性为 $0.6 \times 0.75 \times 1 = 0.45$。
#
# ## 度量胡言乱语
#
# 随机堆砌的单词有完美的多样性，所以还需要第二个数。**困惑度**（perplexity）表示模型对一段有 $N$ 个词元的文本有多意外：
#
# $$\text{困惑度} = \exp\left(-\frac{1}{N} \sum_t \log P(x_t \mid x_1, \dots, x_{t-1})\right)$$
#
# 困惑度为 10，意思是“意外的程度，相当于每个词元都是从 10 个等可能的选项中挑出来的”。我们始终使用模型自己的概率，即任何过滤之前的概率。
#
# 第三个数是**连贯性**（coherence），它问的是文本与提示词到底有没有关系。它等于有提示词时文本的对数概率比没有时高出多少，按每个词元平均。（论文中对连贯性有多种定义，大多要借助第二个模型。）

# %% include=["metrics.rep_n", "metrics.diversity", "metrics.perplexity", "metrics.coherence"]
# zh: """The percentage of the text's n-word runs that repeat an earlier one.""" => """文本的 n 元组中，与前面重复的占百分之几。"""
# zh: """1 for a text that repeats no run of 2, 3 or 4 words; near 0 for one that loops.""" => """连续的 2、3、4 个词都没有重复时为 1；文本陷入循环时接近 0。"""
# zh: # "not a number": it is too short to tell => # nan 表示“不是数”：文本太短，无从判断
# zh: """The model was as unsure as if each token were one of this many equal choices.""" => """模型没把握的程度，相当于每个词元都要从这么多个等可能的选项里挑。"""
# zh: """How much the prompt raises the continuation's log-probability, per token.""" => """提示词让续写的对数概率提高了多少，按每个词元平均。"""

# %%
tree = dl.load_toy("nice_woman")

print(f"diversity: {diversity('I love it I love it'):.2f}")
for text in ["dog has", "dog runs"]:
    print(
        f"perplexity of 'The {text}': {perplexity(replay(tree, 'The', tree.encode(text))):.2f}"
    )

# zh: f"diversity: {diversity('I love it I love it'):.2f}" => f"多样性：{diversity('I love it I love it'):.2f}"
# zh: f"perplexity of 'The {text}': {perplexity(replay(tree, 'The', tree.encode(text))):.2f}" => f"“The {text}”的困惑度：{perplexity(replay(tree, 'The', tree.encode(text))):.2f}"
# zh keeps: "dog has", "dog runs"

# %% [markdown]
# By hand: "dog has" has probability 0.36 over two tokens, and $1/\sqrt{0.36} = 1.67$.
#
# ## Seven strategies, the same prompts
#
# Our prompts are the openings of paragraphs in Python's documentation (by the Python Software Foundation and its contributors), so we also know how people went on. That is our **human baseline**, and it is a narrow one. It is edited technical prose, not stories or chat, and not a standard of good writing. It depends on your Python version. And the model may have seen it in training, which would make it look less surprising than fresh text.
#
# Raise `PROMPT_COUNT` for surer results. Or use prompts of your own, which have no human text to compare with.

# %% [markdown] zh="48cf2c1b"
# 手算一下：“dog has”（狗有）两个词元的概率是 0.36，而 $1/\sqrt{0.36} = 1.67$。
#
# ## 七种策略，同一组提示词
#
# 我们的提示词取自 Python 文档（作者为 Python 软件基金会及其贡献者）中一些段落的开头，所以我们也知道人是怎样接着写的。这就是我们的**人类基线**（human baseline），而它的范围很窄：它是经过编辑的技术文字，不是故事或对话，也不是好文章的标准。它取决于你的 Python 版本。而且模型可能在训练时见过它，那会让它显得不如新写的文本那样出人意料。
#
# 调高 `PROMPT_COUNT` 可以得到更可靠的结果。你也可以用自己的提示词，只是那样就没有人类文本可供比较了。

# %%
PROMPT_COUNT = 12
MY_PROMPTS = []  # a list of texts
MY_FILE = ""  # or a UTF-8 file with one prompt a line, such as "my_prompts.txt"
LENGTH = 40

model = dl.load_model(MODEL)
MODEL_FILES = model.folder  # for the transformers cell below
own = dl.texts.read_prompts(MY_FILE) if MY_FILE else MY_PROMPTS
passages = [] if own else dl.texts.human_passages(PROMPT_COUNT)


def as_prompt(text):
    """An instruct model expects a chat."""
    return [{"role": "user", "content": text}] if model.can_chat else text


prompts = [as_prompt(text) for text in own or [opening for opening, _ in passages]]
print(
    f"{len(prompts)} prompts, from {(MY_FILE or 'your list') if own else 'the documentation'}"
)


def writer(strategy, *filters):
    return lambda texts, n=LENGTH: dl.run_many(strategy, model, texts, n, filters=filters)


SAMPLERS = {
    "random": writer(sample),
    "temperature 0.7": writer(sample, partial(temperature, t=0.7)),
    "top-k 50": writer(sample, partial(top_k, k=50)),
    "top-p 0.9": writer(sample, partial(top_p, p=0.9)),
}
STRATEGIES = {
    "greedy": writer(greedy),
    "beam 4": writer(partial(beam_search, width=4)),
    "contrastive": writer(contrastive_search),
    **SAMPLERS,
}

# zh: # a list of texts => # 文本的列表
# zh: # or a UTF-8 file with one prompt a line, such as "my_prompts.txt" => # 或者一个 UTF-8 文件，每行一个提示词，例如 "my_prompts.txt"
# zh: # for the transformers cell below => # 供下面的 transformers 单元格使用
# zh: """An instruct model expects a chat.""" => """指令模型需要对话形式的输入。"""
# zh: f"{len(prompts)} prompts, from {(MY_FILE or 'your list') if own else 'the documentation'}" => f"{len(prompts)} 个提示词，来源：{(MY_FILE or '你的列表') if own else 'Python 文档'}"
# zh: "random" => "随机采样"
# zh: "temperature 0.7" => "温度 0.7"
# zh: "greedy" => "贪心搜索"
# zh: "beam 4" => "束宽 4"
# zh: "contrastive" => "对比搜索"
# zh keeps: "role", "user", "content", "top-k 50", "top-p 0.9"

# %% [markdown]
# A text that stops early has had little chance to repeat itself, and would flatter its strategy. So we leave out any that is under half of `LENGTH`, and the table says how many were scored. One wild text can swamp a mean of perplexities, so we average **surprise**, the perplexity's $\log_2$, in bits a token. Contrastive search runs with $k = 4$ and $\alpha = 0.6$.
#
# This takes about a minute on two cores.

# %% [markdown] zh="2b05d0dd"
# 提前结束的文本没有多少机会重复自己，会让它的策略显得更好。所以长度不到 `LENGTH` 一半的文本一律不计，表格会写明计入了几段。一段离谱的文本就能左右困惑度的平均值，所以我们平均的是**意外度**（surprise），即困惑度的 $\log_2$，单位是每词元比特数。对比搜索使用 $k = 4$、$\alpha = 0.6$。
#
# 在两个核心上，这大约需要一分钟。

# %% tags=["nbval-ignore-output"]
METRICS = {
    "diversity": lambda result: diversity(result.text),
    "surprise": lambda result: math.log2(perplexity(result)),
    "coherence": coherence,
}
writers = dict(STRATEGIES)
if passages and not model.can_chat:  # people went on with the text; they did not reply to it
    writers["human"] = lambda _: [
        replay(model, opening, model.encode(rest, starts_text=False)[:LENGTH])
        for opening, rest in passages
    ]

results, scores, rows = {}, {}, []
for name, write in progress(writers.items(), "writers"):
    results[name] = texts = write(prompts)
    lengths = [len(each.steps) for each in texts]
    scores[name] = {
        label: [metric(each) if 2 * len(each.steps) >= LENGTH else math.nan for each in texts]
        for label, metric in METRICS.items()
    }
    scored = f"{sum(2 * n >= LENGTH for n in lengths)} of {len(texts)}"
    means = [dl.metrics.mean_interval(values)[0] for values in scores[name].values()]
    rows.append([name, scored, f"{min(lengths)} to {max(lengths)}", *means])

table(["", "texts scored", "their tokens", *METRICS], rows)

# zh: "diversity" => "多样性"
# zh: "surprise" => "意外度"
# zh: "coherence" => "连贯性"
# zh: # people went on with the text; they did not reply to it => # 人是在续写这段文本，而不是在回答它
# zh: "human" => "人类"
# zh: "writers" => "位作者"
# zh: f"{sum(2 * n >= LENGTH for n in lengths)} of {len(texts)}" => f"{sum(2 * n >= LENGTH for n in lengths)} / {len(texts)}"
# zh: f"{min(lengths)} to {max(lengths)}" => f"{min(lengths)} 到 {max(lengths)}"
# zh: "texts scored" => "计入的文本"
# zh: "their tokens" => "词元数"

# %% [markdown]
# Never trust a table without reading the texts behind it. Here are those for the first prompt.

# %% [markdown] zh="1c92a229"
# 没读过表格背后的文本，就不要相信表格。下面是第一个提示词对应的各段文本。

# %% tags=["nbval-ignore-output"]
dl.compare({name: texts[0] for name, texts in results.items()})

# %% [markdown]
# Are those differences real? Some prompts raise or lower a score whoever continues them. So compare two writers **prompt by prompt**, and average the differences: whatever the prompt does to both cancels. The line through each mean is its **95% interval**, the range in which it would plausibly fall with other prompts of this kind. If that includes 0, these prompts cannot tell the two apart, which is not to say that they are the same. It takes at least two prompts, and four times as many halve the width.

# %% [markdown] zh="145d69fd"
# 这些差别是真的吗？有些提示词无论由谁续写都会把分数抬高或压低。所以要**逐个提示词**地比较两位作者，再对差值取平均：提示词对双方的共同影响就抵消了。穿过每个均值的线段是它的 **95% 区间**：换一批同类的提示词，均值大致会落在这个范围里。如果区间包含 0，说明这些提示词分不出两者的高下，但这不等于两者相同。至少需要两个提示词；提示词增加到四倍，区间的宽度才减半。

# %%
BASELINE = "human" if "human" in scores else "greedy"  # or any other writer
gaps = {
    label: {
        name: dl.metrics.paired_difference(each[label], scores[BASELINE][label])
        for name, each in scores.items()
        if name != BASELINE
    }
    for label in METRICS
}
title = (
    f"How does each differ from {BASELINE}? (prompts: {len(prompts)}, tokens: up to {LENGTH})"
)
plots.differences(gaps, title, x=f"minus {BASELINE}")

# zh: # or any other writer => # 也可以换成其他任何一位作者
# zh: f"How does each differ from {BASELINE}? (prompts: {len(prompts)}, tokens: up to {LENGTH})" => f"各自与{BASELINE}差多少？（{len(prompts)} 个提示词，最多 {LENGTH} 个词元）"
# zh: f"minus {BASELINE}" => f"减去{BASELINE}"

# %% [markdown]
# With the default prompts, greedy and beam search repeat themselves more than the people did, and surprise the model far less. **Lower perplexity is not better.** Contrastive search repeats little, yet is also far more predictable than a person. The filtered samplers lie in between. Random sampling cannot be told from the people here, yet with three other sets of prompts it was clearly more surprising. And read its text above, to see what these numbers miss.
#
# Be wary of coherence, on which copying from the prompt scores well. And with 21 intervals, one or so may leave out 0 by luck.
#
# ### Telling the samplers apart
#
# Diversity hardly separates the samplers, as none of them loops much in 40 tokens. So look at how much changes when you ask *again*. **Variety** compares several samples of one prompt: it is 0 if they have the same words, as any deterministic strategy's do, and 1 if they share none. We draw four short samples for each prompt.

# %% [markdown] zh="e94964e0"
# 在默认的提示词上，贪心搜索和束搜索比人更爱重复，也远不如人让模型意外。**困惑度不是越低越好。** 对比搜索很少重复，却同样远比人好预测。带过滤器的采样器介于两者之间。随机采样在这里和人分不出来，但换了另外三组提示词，它都明显更让模型意外。再读一读上面它写的文本（大意：从 Python 扯到了别的编程语言，还说它们“彼此着迷”），就知道这些数字漏掉了什么。
#
# 对连贯性要当心，照抄提示词也能得高分。另外，21 个区间里，可能有一个左右只是碰巧不含 0。
#
# ### 区分各种采样器
#
# 多样性很难区分各种采样器，因为在 40 个词元之内它们都不怎么循环。所以要看*再问一次*时会变多少。**变化度**（variety）比较同一个提示词的几个样本：用词完全相同时为 0（任何确定性策略都是如此），毫无共同的词时为 1。我们为每个提示词抽四个短样本。

# %% tags=["nbval-ignore-output"]
varieties = {}
for name, write in progress(SAMPLERS.items(), "samplers"):
    texts = [each.text for each in write([text for text in prompts for _ in range(4)], 10)]
    varieties[name] = [dl.metrics.variety(texts[i : i + 4]) for i in range(0, len(texts), 4)]
model.forget(free=True)  # give back the memory of its caches

print({name: round(dl.metrics.mean_interval(each)[0], 2) for name, each in varieties.items()})
lost = {
    name: dl.metrics.paired_difference(each, varieties["random"])
    for name, each in varieties.items()
    if name != "random"
}
plots.differences({"variety": lost}, "How much variety does each filter cost?", "minus random")

# zh: "samplers" => "种采样器"
# zh: "variety" => "变化度"
# zh: "How much variety does each filter cost?" => "每种过滤器损失多少变化度？"
# zh: "minus random" => "减去随机采样"
# zh: # give back the memory of its caches => # 释放它的缓存所占的内存

# %% [markdown]
# Temperature 0.7 clearly costs variety, since it moves mass to the leaders. The two cuts remove only the tail, and mostly cost too little for a dozen prompts to show.
#
# For scale, Su and Collier measured diversity on gpt2-large, with 1,000 prompts and up to 200 tokens. The gaps are far wider, partly because longer texts give loops more time:
#
# | greedy | beam 4 | top-k 50 | top-p 0.95 | contrastive (k = 5, α = 0.6) | human |
# |---|---|---|---|---|---|
# | 0.054 | 0.040 | 0.913 | 0.936 | 0.925 | 0.936 |
#
# And the cost? Here is the time for one text, from an empty cache. (The model remembers the texts that it has read, which would flatter whichever strategy ran second.)

# %% [markdown] zh="93e887b1"
# 温度 0.7 明显损失了变化度，因为它把概率移向了领先者。两种截断只去掉尾部，损失太小，十来个提示词多半还显不出来。
#
# 作为参照，Su 和 Collier 在 gpt2-large 上用 1,000 个提示词、最多 200 个词元测量了多样性。差距要大得多，部分原因是文本越长，循环就越有机会出现：
#
# | 贪心 | 束宽 4 | top-k 50 | top-p 0.95 | 对比搜索（k = 5，α = 0.6） | 人类 |
# |---|---|---|---|---|---|
# | 0.054 | 0.040 | 0.913 | 0.936 | 0.925 | 0.936 |
#
# 那么代价呢？下面是从空缓存开始生成一段文本的时间。（模型会记住读过的文本，不清空的话，后运行的策略会占便宜。）


# %% tags=["nbval-ignore-output"]
def milliseconds_a_token(write):
    model.forget()
    start = time.perf_counter()
    (result,) = write(prompts[:1], 12)
    return round(1000 * (time.perf_counter() - start) / len(result.steps))


table(
    ["strategy", "ms a token"],
    [[name, milliseconds_a_token(write)] for name, write in STRATEGIES.items()],
)

# zh: "strategy" => "策略"
# zh: "ms a token" => "每词元毫秒数"

# %% [markdown]
# Differences of a few milliseconds are noise. Beam and contrastive search score four texts a step, but take far less than four times as long. Most of a step goes on fetching the model's weights from memory, and four texts share one fetch. Lesson 10 puts that to use.
#
# ## The setting matters as much as the strategy
#
# These sweeps are too slow to run here. They were recorded on SmolLM2 with `python -m tools.record_sweeps` in the course's repository.

# %% [markdown] zh="4cb17905"
# 几毫秒的差别只是噪声。束搜索和对比搜索每一步要给四段文本打分，用时却远不到四倍。每一步的时间大多花在从内存读取模型权重上，而四段文本可以共用一次读取。第 10 课会利用这一点。
#
# ## 设置和策略同样重要
#
# 下面这些参数扫描太慢，不适合在这里运行。它们是在课程仓库中用 SmolLM2 和 `python -m tools.record_sweeps` 事先记录的。

# %%
_, human_level, sweeps = json.loads((dl.DATA / "sweeps.json").read_bytes()).values()
knobs = dict(zip(["temperature", "top-k", "top-p", "contrastive α"], sweeps.values()))


def sweep_figure(column, y, title, log=""):
    panels = {
        name: {x: [*point.values()][column] for x, point in points.items()}
        for name, points in knobs.items()
    }
    return plots.sweeps(panels, [*human_level.values()][column][0], title, y, log)


sweep_figure(0, "diversity", "How does each knob change the diversity?")

# zh: "temperature" => "温度"
# zh: "contrastive α" => "对比搜索的 α"
# zh: "How does each knob change the diversity?" => "每个旋钮怎样改变多样性？"
# zh keeps: "sweeps.json", "top-k", "top-p"

# %%
sweep_figure(1, "perplexity", "And what does it do to the perplexity?", log="y")

# zh: "perplexity" => "困惑度"
# zh: "And what does it do to the perplexity?" => "它又怎样改变困惑度？"

# %% [markdown]
# Towards its low end, every knob approaches greedy search. Temperature and top-p reach the human level of diversity, and past that point it is mostly the perplexity that grows. Top-k and $\alpha$ come close to it, while staying more predictable than a person.
#
# These texts run to 64 tokens, and come from 32 prompts. Longer texts have more time to repeat themselves, and a dozen prompts can be lucky, so contrastive search at $\alpha = 0.6$ scores lower here than in our table. Compare numbers only within one experiment.
#
# ## The playground
#
# Any two strategies, side by side, each above the code that writes its text. Find two settings that you cannot tell apart by reading. Can the numbers? Each menu also has `runner_up`, a strategy to replace with one of your own.

# %% [markdown] zh="762ba6ce"
# 每个旋钮越往低端调，越接近贪心搜索。温度和 top-p 能达到人类的多样性水平，过了那一点，增长的就主要是困惑度了。Top-k 和 $\alpha$ 能接近这一水平，同时仍比人类更容易预测。
#
# 这些文本长达 64 个词元，来自 32 个提示词。文本越长，重复自己的机会越多，而十来个提示词也可能碰上好运气，所以 $\alpha = 0.6$ 的对比搜索在这里的得分比我们表里的低。数字只能在同一个实验之内比较。
#
# ## 试验场
#
# 任意两种策略并排比较，各自下方是写出该文本的代码。找出两组你靠阅读分辨不出的设置。这些数字能分辨吗？每个菜单里还有 `runner_up`（总选第二名），你可以把它换成自己的策略。


# %%
def runner_up(model, prompt, max_new_tokens):
    def second_best(logits, tokens):
        return int(logits.topk(2).indices[1])

    return dl.strategies.write(model, prompt, second_best, max_new_tokens)


playground(
    model,
    "The old lighthouse keeper opened the door and",
    {"diversity": METRICS["diversity"], "perplexity": perplexity},
    own=[runner_up],
    wrap=as_prompt,
)

# zh keeps: "The old lighthouse keeper opened the door and"

# %% [markdown]
# ## Where it breaks
#
# None of these numbers knows what a text means. Here is the perplexity of a true answer and a false one, each followed by a full stop. The endings must match: otherwise we would be comparing the endings.

# %% [markdown] zh="7ac04475"
# ## 哪里会出问题
#
# 这些数字没有一个知道文本的含义。下面是“The capital of … is”（某国的首都是）之后一个正确答案和一个错误答案的困惑度（五行依次是澳大利亚、加拿大、尼日利亚、瑞士和土耳其），两者后面都只跟一个句号。结尾必须相同，否则我们比较的就成了结尾。


# %%
def perplexity_of_capital(country, city):
    answer = model.encode(f" {city}.", starts_text=False)
    return perplexity(replay(model, f"The capital of {country} is", answer))


CITIES = {
    "Australia": ["Canberra", "Sydney"],
    "Canada": ["Ottawa", "Toronto"],
    "Nigeria": ["Abuja", "Lagos"],
    "Switzerland": ["Bern", "Zurich"],
    "Turkey": ["Ankara", "Istanbul"],
}
table(
    ["capital of", "true", "false"],
    [
        [country, *(f"{city}: {perplexity_of_capital(country, city):.1f}" for city in pair)]
        for country, pair in CITIES.items()
    ],
)

# zh: "capital of" => "哪国的首都"
# zh: "true" => "正确答案"
# zh: "false" => "错误答案"
# zh keeps: f"The capital of {country} is", "Australia", "Canberra", "Sydney", "Canada"
# zh keeps: "Ottawa", "Toronto", "Nigeria", "Abuja", "Lagos", "Switzerland", "Bern", "Zurich"
# zh keeps: "Turkey", "Ankara", "Istanbul"

# %% [markdown]
# The model prefers the truth four times in five, and prefers Zurich to Bern. Perplexity measures what the model expects, and nothing in the number says when that is wrong. Use these metrics to spot loops and noise. To know if a text is right, check the text.
#
# ## Which strategy for which task?
#
# These are common rules of thumb. This lesson measured only open-ended text. Lesson 14 measures translation, and shows how to test a row on your own task.
#
# | Task | Start with | Because |
# |---|---|---|
# | Extraction, labels, short facts | greedy | there is one right answer, often copied from the prompt |
# | Translation | beam search, width 4 or 5 | the source pins down the content |
# | Summary | beam search with a 3-gram ban, or a low temperature | it must be faithful, but it can loop |
# | Chat | top-p 0.9 at a temperature near 0.7 | it should be natural, and stay on the subject |
# | Creative writing | top-p 0.95 at a temperature near 1 | surprise is the point |
# | Long text, with no randomness | contrastive search, on an isotropic model | it loops far less than greedy search |
#
# ## The same in transformers
#
# transformers reports a `loss`, which is the log of the perplexity. The label -100 leaves the prompt out of it.
#
# For your own programs, `dl.generate` takes transformers' setting names, and runs the functions that you have read.

# %% [markdown] zh="624b0118"
# 五次里有四次模型偏向正确答案，但比起 Bern（伯尔尼，瑞士的首都），它更偏向 Zurich（苏黎世）。困惑度衡量的是模型的预期，而数字本身不会告诉你这个预期何时是错的。这些指标可以用来发现循环和噪声。要知道一段文本对不对，就得检查文本本身。
#
# ## 什么任务用什么策略？
#
# 这些是常见的经验法则。本课只测量了开放式文本。第 14 课会测量翻译，并说明如何在你自己的任务上检验其中某一行。
#
# | 任务 | 先试试 | 原因 |
# |---|---|---|
# | 抽取、分类标签、简短的事实 | 贪心搜索 | 正确答案只有一个，而且常常抄自提示词 |
# | 翻译 | 束搜索，束宽 4 或 5 | 原文基本决定了内容 |
# | 摘要 | 带 3 元组禁令的束搜索，或者低温 | 必须忠实，但可能循环 |
# | 对话 | top-p 0.9，温度 0.7 左右 | 既要自然，又要切题 |
# | 创意写作 | top-p 0.95，温度 1 左右 | 要的就是意外 |
# | 长文本，且不要随机性 | 对比搜索，配各向同性的模型 | 它比贪心搜索少循环得多 |
#
# ## 在 transformers 中
#
# transformers 会给出一个 `loss`，它就是困惑度的对数。标签 -100 表示不把提示词计算在内。
#
# 在你自己的程序里，`dl.generate` 接受 transformers 的参数名，运行的则是你读过的那些函数。

# %%
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, logging

logging.disable_progress_bar()
name = globals().get("MODEL_FILES", "HuggingFaceTB/SmolLM2-135M")
tokenizer = AutoTokenizer.from_pretrained(name)
network = AutoModelForCausalLM.from_pretrained(name, dtype="float32")

prompt_ids = tokenizer.encode("The capital of Australia is")
answer_ids = tokenizer.encode(" Canberra.", add_special_tokens=False)
labels = torch.tensor([[-100] * len(prompt_ids) + answer_ids])
with torch.no_grad():
    theirs = float(network(torch.tensor([prompt_ids + answer_ids]), labels=labels).loss.exp())
print(f"perplexity: {theirs:.1f}")

# zh: f"perplexity: {theirs:.1f}" => f"困惑度：{theirs:.1f}"

# %%
network = None  # give its memory back
ours = perplexity_of_capital("Australia", "Canberra")
print("Same perplexity:", math.isclose(ours, theirs, rel_tol=0.001))

# zh: # give its memory back => # 释放它占用的内存
# zh: "Same perplexity:" => "困惑度相同："

# %% [markdown]
# ## Exercises
#
# ### Write: how alike are two samples? · 5 min · easy
#
# Diversity looks inside one text. To compare two, return the number of distinct words that are in both, divided by the number that are in either. Split on white space.
#
# ??? Hint
#     Make a set from each text. `&` and `|` do the rest.
#
# ??? Solution
#     {{solution overlap}}

# %% [markdown] zh="fb213baa"
# ## 练习
#
# ### 动手写：两个样本有多像？ · 5 分钟 · 简单
#
# 多样性看的是一段文本的内部。要比较两段文本，请返回两者都有的不同单词数，除以至少在其中一段里出现的不同单词数。按空白字符切分单词。
#
# ??? 提示
#     把每段文本变成一个集合。剩下的交给 `&` 和 `|`。
#
# ??? 答案
#     {{solution overlap}}


# %%
def overlap(first, second):
    raise NotImplementedError


check(overlap)

# %% [markdown]
# ### Find the bug: too forgiving · 5 min · medium
#
# This should return a text's perplexity from its tokens' probabilities.
#
# ??? Hint
#     One token with probability 0 makes a text impossible. What does this code say about it?
#
# ??? Solution
#     {{solution perplexity_of}}

# %% [markdown] zh="fc59c260"
# ### 找错：过于宽容 · 5 分钟 · 中等
#
# 这个函数应当根据各词元的概率返回文本的困惑度。
#
# ??? 提示
#     只要有一个词元的概率为 0，整段文本就不可能出现。这段代码对此会给出什么？
#
# ??? 答案
#     {{solution perplexity_of}}

# %% bug="perplexity_of"
check(perplexity_of)

# %% [markdown]
# ### Experiment: head to head · 10 min · medium
#
# A mean can hide a lot. Given two lists with a score for each prompt, return the share of prompts on which `ours` is higher. A tie counts as half. Once it passes, the cell asks how often each strategy is more diverse than greedy search.
#
# ??? Hint
#     `zip` the lists, and give 1, 0.5 or 0 points for each pair.
#
# ??? Solution
#     {{solution win_rate}}
#
#     The samplers and contrastive search beat greedy search on most prompts. Beam search wins less often.

# %% [markdown] zh="ddef2ac0"
# ### 做实验：一对一比拼 · 10 分钟 · 中等
#
# 均值会掩盖很多东西。给定两个列表，各含每个提示词上的得分，返回 `ours` 更高的提示词所占的比例。平局算一半。通过之后，单元格会统计每种策略有多大比例比贪心搜索更多样。
#
# ??? 提示
#     用 `zip` 把两个列表配对，每一对记 1 分、0.5 分或 0 分。
#
# ??? 答案
#     {{solution win_rate}}
#
#     各种采样和对比搜索在大多数提示词上都胜过贪心搜索。束搜索获胜的次数要少一些。


# %%
def win_rate(ours, theirs):
    raise NotImplementedError


verdict = check(win_rate)
if verdict.passed:
    for name, each in scores.items():
        pairs = zip(each["diversity"], scores["greedy"]["diversity"])
        if both := [pair for pair in pairs if not math.isnan(sum(pair))]:
            print(f"{name:<16} {win_rate(*map(list, zip(*both))):.0%} of {len(both)}")
verdict

# zh: f"{name:<16} {win_rate(*map(list, zip(*both))):.0%} of {len(both)}" => f"{len(both)} 个提示词，胜率 {win_rate(*map(list, zip(*both))):.0%}：{name:<16}"

# %% [markdown]
# ## Test yourself
#
# ??? A new strategy halves the perplexity. Is it better?
#     Not by that alone. A loop has a very low perplexity. Check the diversity, and compare both with human text.
#
# ??? Which strategy gets the best diversity score?
#     Sampling at a huge temperature, which writes noise. One metric by itself is always easy to game.
#
# ??? Why must all the texts have about the same length?
#     A longer text has more chances to repeat itself, so its diversity is lower.
#
# ## Recap
#
# - Diversity detects loops, and perplexity detects noise. Neither detects a falsehood.
# - Human text is diverse, and only moderately likely.
# - Search when the task has one right answer. Sample, with the tail cut off, when it has many.
#
# That completes the seven classics. Part 2 is about what today's engines add.
#
# **Sources:** Holtzman et al. (2020), [The Curious Case of Neural Text Degeneration](https://arxiv.org/abs/1904.09751); Su and Collier (2023), [Contrastive Search Is What You Need For Neural Text Generation](https://arxiv.org/abs/2210.14140), with the figures from the authors' published result files.

# %% [markdown] zh="233be772"
# ## 自测
#
# ??? 一种新策略把困惑度降低了一半。它更好吗？
#     单凭这一点说明不了。循环的困惑度非常低。还要看多样性，并把两者都与人类文本比较。
#
# ??? 哪种策略的多样性得分最高？
#     温度极高的采样，而它写出来的是噪声。单独一个指标总是很容易被钻空子。
#
# ??? 为什么所有文本的长度必须大致相同？
#     文本越长，重复的机会越多，多样性就越低。
#
# ## 小结
#
# - 多样性能发现循环，困惑度能发现噪声。两者都发现不了假话。
# - 人类的文本是多样的，概率只是中等。
# - 任务只有一个正确答案时用搜索；有许多个时，剪掉尾部再采样。
#
# 七种经典策略到此讲完。第二部分讲当今的推理引擎又加了些什么。
#
# **来源：** Holtzman 等（2020），[The Curious Case of Neural Text Degeneration](https://arxiv.org/abs/1904.09751)；Su 和 Collier（2023），[Contrastive Search Is What You Need For Neural Text Generation](https://arxiv.org/abs/2210.14140)，数字取自作者公开的结果文件。
