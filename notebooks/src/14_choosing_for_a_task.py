# %% [markdown]
# # 14 · Choosing for a task
#
# **We keep saying "search when there is one right answer". Is that true, and how would you find out for your own task?**
#
# By measuring. In about 45 minutes you will score the strategies on translation, build one more that votes by *likeness*, learn how many examples it takes to tell two apart, and carry your settings to other engines. You need Part 1, and no German.

# %% [markdown] zh="0558b037"
# # 14 · 为任务选择策略
#
# **我们一直说“只有一个正确答案时就用搜索”。真是这样吗？换成你自己的任务，又该怎么弄清楚？**
#
# 靠测量。在大约 45 分钟里，你将在翻译任务上给各种策略打分，再实现一种按*相似程度*投票的策略，弄清要多少个例子才能分出两种策略的高下，并把你的设置带到其他引擎上。你需要第一部分的知识，不需要懂德语。

# %% tags=["setup"] needs=["portalocker", "colorama", "lxml", "tabulate", "sacrebleu"]
import os
import json
from functools import partial

import numpy as np
from IPython.display import display

import decoding_lib as dl
from decoding_lib.exercises import check, yours_or_ours
from decoding_lib.metrics import chrf, paired_difference
from decoding_lib.strategies import beam_search, greedy, sample
from decoding_lib.views import against, consensus_explorer, plots, progress, table

MODEL = os.environ.get("DECODING_MODEL", "google-t5/t5-small")
CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

# %% [markdown]
# ## A score for a translation
#
# A task needs a score in its own terms. For translation we compare with a **reference**, a translation that we trust. **chrF** measures how far the two share their runs of 1 to 6 characters, from 0 to 100. A nearly right word earns part of the credit.

# %% [markdown] zh="d2c4948c"
# ## 给译文打分
#
# 每种任务都需要符合自身要求的分数。对翻译，我们拿译文与**参考译文**（一份我们信得过的译文）比较。**chrF** 衡量两者共有多少长度为 1 到 6 的字符片段，取值 0 到 100。差一点就对的词也能得到部分分数。（下面的参考译文是“火车中午开走了”。接近的那句只是时态不同，差得远的那句是“一辆公交车十二点要开”。）

# %%
attempts = {"close": "The train leaves at noon.", "far": "A bus is going at twelve."}
against("The train left at noon.", attempts, chrf)

# zh: "close" => "接近"
# zh: "far" => "差得远"
# zh keeps: "The train leaves at noon.", "A bus is going at twelve.", "The train left at noon."

# %% [markdown]
# ## Voting without a reference
#
# In real use there is no reference. But we can draw several samples, and let each stand in for one. Score a candidate against *every* sample, and keep the candidate with the best total. This is **minimum Bayes risk** (MBR) decoding: of the texts on offer, it is the safest bet, whichever of them is right.
#
# **Predict:** no two of these samples are the same, so counting votes is no help. Which agrees most with the others?

# %% [markdown] zh="489554ba"
# ## 没有参考译文时的投票
#
# 实际使用时没有参考译文。但我们可以抽取若干样本，让每个样本轮流充当参考。拿一个候选与*每个*样本比较打分，留下总分最高的候选。这就是**最小贝叶斯风险**（minimum Bayes risk，MBR）解码：在现有的文本里，无论哪一个才是对的，选它都最稳妥。
#
# **先猜一猜：** 下面的样本各不相同，数票没有用。哪一个与其他样本最一致？（依次是：电车中午开走了；火车夜里开走了；火车中午开走了；一列火车中午开走了；香蕉出发了。）

# %%
samples = [
    "The tram left at noon.",
    "The train left at night.",
    "The train left at noon.",
    "A train left at noon.",
    "Bananas departed.",
]
table(
    ["candidate", *"12345", "total"],
    [
        [
            f"{i}. {a}",
            *(round(chrf(a, b)) for b in samples),
            round(sum(chrf(a, b) for b in samples)),
        ]
        for i, a in enumerate(samples, 1)
    ],
)

# zh: "candidate" => "候选"
# zh: "total" => "总分"
# zh keeps: "The tram left at noon.", "The train left at night.", "A train left at noon."
# zh keeps: "Bananas departed."

# %% [markdown]
# ??? Answer
#     The third. Each of the others strays in its own way, and it has the part that they share. Samples tend to agree on what is right, and to scatter where they are wrong.
#
# ## Build it: minimum Bayes risk
#
# Return the text with the highest total of `similarity(candidate, other)`, over every `other` in `texts`. A text that was drawn twice counts twice. Every text scores the same against itself, so that pair may count or not.
#
# ??? Hint 1
#     Each row of the table above belongs to one candidate. What do you do along a row, and what down the last column?
#
# ??? Hint 2
#     Write an inner function that gives one candidate's `sum(... for other in texts)`, and pass it to `max` as its `key`.
#
# ??? Solution
#     {{solution minimum_bayes_risk}}

# %% [markdown] zh="fad51d5a"
# ??? 看答案
#     第三个。其他样本各有各的偏差，而它恰好是它们共有的部分。样本往往在对的地方一致，在错的地方分散。
#
# ## 动手实现：最小贝叶斯风险
#
# 对 `texts` 中的每个 `other` 求 `similarity(candidate, other)` 之和，返回总和最高的文本。被抽到两次的文本要算两次。每个文本与自己比较的得分都一样，所以这一对算不算都可以。
#
# ??? 提示 1
#     上表的每一行属于一个候选。沿着一行要做什么？沿着最后一列又要做什么？
#
# ??? 提示 2
#     写一个内部函数，给出一个候选的 `sum(... for other in texts)`，再把它作为 `key` 传给 `max`。
#
# ??? 答案
#     {{solution minimum_bayes_risk}}


# %%
def minimum_bayes_risk(texts, similarity):
    raise NotImplementedError


minimum_bayes_risk = yours_or_ours(minimum_bayes_risk)
check(minimum_bayes_risk)

# zh: """The text that scores best if each sample in turn is taken as the reference.""" => """让每个样本轮流充当参考译文时，总分最高的文本。"""

# %% [markdown]
# ## On T5
#
# T5 is an **encoder-decoder** model (a 240 MB download). Its encoder reads the prompt, or **source**, once. Its decoder then writes a new text, token by token, looking back at the source. Every strategy that you know works unchanged.
#
# Type a sentence below. Your function's winner is in bold, and the other samples are marked where they differ from it. What happens to the agreement as you raise the temperature?

# %% [markdown] zh="2b9b4e99"
# ## 在 T5 上
#
# T5 是一个**编码器-解码器**模型（需下载 240 MB）。它的编码器把提示词（即**源文本**）读一遍。随后解码器一边回看源文本，一边逐个词元写出新文本。你学过的每种策略都可以原样使用。
#
# 在下面输入一个英文句子，模型会把它译成德语（现成的这句是“博物馆明年春天将开放一座新的侧楼”）。你的函数挑出的胜者是加粗的那个，其他样本中与它不同的词带有标记。调高温度时，一致度会怎样变化？

# %%
model = dl.load_model(MODEL)
MODEL_FILES = model.folder  # for the transformers cell below


def ask(english):
    return f"translate English to German: {english}"


# zh: # for the transformers cell below => # 供下面的 transformers 单元格使用
# zh keeps: f"translate English to German: {english}"

# %%
consensus_explorer(
    model, "The museum will open a new wing next spring.", minimum_bayes_risk, chrf, wrap=ask
)

# zh keeps: "The museum will open a new wing next spring."

# %% [markdown]
# ### Six strategies, the same sentences
#
# The course ships 96 sentences. They and their references were written by a language model, before any strategy was run on them. We take the first 48. For your own, save two spreadsheet columns, English then German, as CSV UTF-8. This takes about half a minute.
#
# **Predict:** in lesson 08, sampling came closest to human text, and beam search was among the furthest. How will they rank here?

# %% [markdown] zh="139917cc"
# ### 六种策略，同样的句子
#
# 本课程附带 96 个句子。这些句子和参考译文都由语言模型写成，写的时候还没有在上面运行过任何策略。我们取前 48 个。想用自己的句子，就在电子表格里写两列（先英文，后德文），另存为 CSV UTF-8。下面大约需要半分钟。
#
# **先猜一猜：** 在第 08 课里，采样最接近人写的文本，束搜索则属于差得最远的。在这里它们会怎么排？

# %% tags=["nbval-ignore-output"]
COUNT = 48  # at most 250
MY_FILE = ""  # such as "my_pairs.csv"

pairs = dl.texts.read_pairs(MY_FILE or dl.DATA / "sentence_pairs.csv")
print(f"{min(COUNT, len(pairs))} of the {len(pairs)} pairs in {MY_FILE or 'the course'}")
sources, references = zip(*pairs[:COUNT])
prompts = [ask(english) for english in sources]
LIMIT = 2 * max(len(model.encode(prompt)) for prompt in prompts)  # room to finish


def written(strategy, *filters, times=1):
    asked = [prompt for prompt in prompts for _ in range(times)]
    return [r.text.strip() for r in dl.run_many(strategy, model, asked, LIMIT, filters=filters)]


def heat(t):
    return partial(dl.filters.temperature, t=t)


def by_consensus():
    pool = written(sample, heat(0.7), times=8)
    return [minimum_bayes_risk(pool[i : i + 8], chrf) for i in range(0, len(pool), 8)]


STRATEGIES = {
    "greedy": lambda: written(greedy),
    "beam 4": lambda: written(partial(beam_search, width=4)),
    "MBR of 8, T = 0.7": by_consensus,
    "T = 0.5": lambda: written(sample, heat(0.5)),
    "top-p 0.9": lambda: written(sample, partial(dl.filters.top_p, p=0.9)),
    "random": lambda: written(sample),
}
texts = {name: write() for name, write in progress(STRATEGIES.items(), "strategies")}
scores = {name: list(map(chrf, each, references)) for name, each in texts.items()}
gains = {name: paired_difference(each, scores["greedy"]) for name, each in scores.items()}

print(f"greedy's mean chrF: {np.mean(scores['greedy']):.0f}")
plots.differences(
    {"chrF": {name: gain for name, gain in gains.items() if name != "greedy"}},
    f"Which strategy translates better than greedy search? (sentences: {len(prompts)})",
    x="minus greedy",
)

# zh: # at most 250 => # 最多 250
# zh: # such as "my_pairs.csv" => # 例如 "my_pairs.csv"
# zh: f"{min(COUNT, len(pairs))} of the {len(pairs)} pairs in {MY_FILE or 'the course'}" => f"使用 {len(pairs)} 个句对中的 {min(COUNT, len(pairs))} 个，来源：{MY_FILE or '本课程'}"
# zh: # room to finish => # 留足写完的余地
# zh: "greedy" => "贪心搜索"
# zh: "beam 4" => "束宽 4"
# zh: "MBR of 8, T = 0.7" => "MBR 8 选 1，T = 0.7"
# zh: "random" => "随机采样"
# zh: "strategies" => "种策略"
# zh: f"greedy's mean chrF: {np.mean(scores['greedy']):.0f}" => f"贪心搜索的平均 chrF：{np.mean(scores['贪心搜索']):.0f}"
# zh: f"Which strategy translates better than greedy search? (sentences: {len(prompts)})" => f"哪种策略译得比贪心搜索好？（{len(prompts)} 个句子）"
# zh: "minus greedy" => "减去贪心搜索"
# zh keeps: "sentence_pairs.csv", "top-p 0.9", "chrF"

# %% [markdown]
# ??? Answer
#     Lesson 08's ranking turns over. Random sampling and top-p are far behind, since a surprise is now usually a departure from the source. Beam search is level with greedy search, or a little ahead: its interval includes 0. MBR lifts warm samples back to about the same level.
#
# So the advice holds, but it mostly says *do not sample freely*. Which search you use matters far less. Here are the sentences on which beam search gained most, and lost most.

# %% [markdown] zh="1419fd96"
# ??? 看答案
#     第 08 课的排名颠倒了过来。随机采样和 top-p 远远落后，因为现在的意外多半是对源文本的偏离。束搜索与贪心搜索持平，或略微领先：它的区间包含 0。MBR 把偏热的样本拉回到了大致相同的水平。
#
# 所以那条建议是成立的，但它主要是在说*不要放开采样*。至于用哪种搜索，影响小得多。下面是束搜索比贪心搜索领先最多和落后最多的句子（默认是“孩子们太累了，在车里睡着了”和“我今天早上又把伞落在公交车上了”；不懂德语，看标记和分数就行）。

# %%
gaps = np.array(scores["beam 4"]) - scores["greedy"]
print(f"beam 4 wins {sum(gaps > 0)}, loses {sum(gaps < 0)}, ties {sum(gaps == 0)}")
for i in [gaps.argmax(), gaps.argmin()]:
    print(sources[i])
    display(against(references[i], {name: each[i] for name, each in texts.items()}, chrf))

# zh: f"beam 4 wins {sum(gaps > 0)}, loses {sum(gaps < 0)}, ties {sum(gaps == 0)}" => f"束宽 4：胜 {sum(gaps > 0)} 句，负 {sum(gaps < 0)} 句，平 {sum(gaps == 0)} 句"

# %% [markdown]
# ### How many sentences does it take?
#
# An interval's half-width, its **margin**, is about $2 s / \sqrt{n}$. Here $s$ is the standard deviation of the gaps, and $n$ is the number of sentences. To halve it you need four times as many.

# %% [markdown] zh="6042ead0"
# ### 需要多少个句子？
#
# 区间的半宽叫作**误差幅度**（margin），约为 $2 s / \sqrt{n}$。其中 $s$ 是各句差值的标准差，$n$ 是句子数。要让它减半，句子就得是原来的四倍。

# %%
ns = [10, 30, 100, 300, 1000, 3000]
spread = float(np.std(gaps, ddof=min(1, len(gaps) - 1)))

plots.lines(
    ns,
    {"margin of beam 4 minus greedy": [2 * spread / n**0.5 for n in ns]},
    title="How small a gain can n sentences detect?",
    x="sentences, n",
    y="chrF points",
    log="x",
    levels={"a gain of 1 point": 1},
)

# zh: "margin of beam 4 minus greedy" => "束宽 4 与贪心搜索之差的误差幅度"
# zh: "How small a gain can n sentences detect?" => "n 个句子能测出多小的提升？"
# zh: "sentences, n" => "句子数 n"
# zh: "chrF points" => "chrF 分数"
# zh: "a gain of 1 point" => "1 分的提升"

# %% [markdown]
# Thirty sentences expose a bad strategy. A gain of one point takes about two hundred. Whoever tunes settings on a handful of examples is mostly choosing noise.
#
# ### Width and length penalty
#
# This sweep is too slow to run here. It was recorded on all 96 sentences, with 95% intervals, by `python -m tools.record_beam_sweep` in the course's repository.

# %% [markdown] zh="05aefdd9"
# 三十个句子就足以暴露一个糟糕的策略。要看出一分的提升，则需要两百个左右。只凭寥寥几个例子调设置，挑中的多半是噪声。
#
# ### 束宽与长度惩罚
#
# 这组扫描太慢，不适合在这里运行。它涵盖全部 96 个句子，带 95% 区间，是在课程仓库里用 `python -m tools.record_beam_sweep` 记录下来的。

# %%
sweep = json.loads((dl.DATA / "beam_sweep.json").read_bytes())

plots.lines(
    sweep["widths"],
    {f"length penalty {penalty}": points for penalty, points in sweep["gains"].items()},
    title="What do a wider beam and the length penalty add?",
    x="width",
    y="chrF, minus greedy",
    log="x",
    levels={"greedy": 0},
)

# zh: f"length penalty {penalty}" => f"长度惩罚 {penalty}"
# zh: "What do a wider beam and the length penalty add?" => "更宽的束和长度惩罚能带来什么？"
# zh: "width" => "束宽"
# zh: "chrF, minus greedy" => "chrF（减去贪心搜索）"
# zh keeps: "beam_sweep.json", "widths", "gains"

# %% [markdown]
# Every setting gains between 0 and 2 points, and eleven of the twelve intervals include 0. The twelfth is about what luck would give. Width past 4 buys nothing that we can see, and with a large penalty the gain fades. Koehn and Knowles also found that wide beams translate worse: the likeliest text is still not the best.
#
# ## Where it breaks
#
# **A score is not the task.** chrF knows one reference, and nothing of meaning. A lost "not" costs a few characters, and a fair rewording costs many. MBR chooses by chrF too, so it shares that blind spot. Read the outputs as well.

# %% [markdown] zh="3f69284f"
# 每种设置的提升都在 0 到 2 分之间，十二个区间里有十一个包含 0。剩下那一个，光凭运气也差不多会出现。束宽超过 4 之后看不出任何收益，长度惩罚很大时，提升还会消退。Koehn 和 Knowles 也发现过宽的束译得更差：最可能的文本依然不是最好的文本。
#
# ## 哪里会出问题
#
# **分数不等于任务。** chrF 只认一份参考译文，对意思一无所知。漏掉一个“not”（不）只损失几个字符，而一次合理的改写却损失很多。MBR 也是按 chrF 挑选的，所以有同样的盲点。输出还是得读。（下面的参考译文是“这种药对儿童不安全”。意思错的那句是“这种药对儿童安全”，意思对的那句是“小孩必须避开此药”。）

# %%
attempts = {
    "wrong": "This medicine is safe for children.",
    "right": "Kids must avoid this drug.",
}
against("This medicine is not safe for children.", attempts, chrf)

# zh: "wrong" => "意思错"
# zh: "right" => "意思对"
# zh keeps: "This medicine is safe for children.", "Kids must avoid this drug."
# zh keeps: "This medicine is not safe for children."

# %% [markdown]
# ## A chat model
#
# The settings are only half of what you take to work. An **instruct model** expects a conversation in one exact layout, its **chat template**. Pass a list of messages, and the template is applied. A **system** message sets the scene.

# %% [markdown] zh="fdf54848"
# ## 对话模型
#
# 你要带去工作的东西，解码设置只占一半。**指令模型**要求对话严格符合一种格式，即它的**对话模板**。传入一个消息列表，模板就会被套用。**system**（系统）消息用来交代背景。（下例的系统消息是“用编号列表回答”，user 即用户，他的消息是“说出三种水果”。）

# %%
assistant = dl.load_model(CHAT_MODEL)
chat = [
    {"role": "system", "content": "Answer with a numbered list."},
    {"role": "user", "content": "Name three fruits."},
]
print("".join(assistant.pieces(assistant.encode(chat))))

rows = []
for settings in [{"max_new_tokens": 60}, {"max_new_tokens": 5}, {"stop_strings": ["2."]}]:
    (reply,) = dl.generate(assistant, chat, **settings)
    rows.append([settings, reply.finish_reason, repr(reply.text)])
print("Its presets:", dict(assistant.presets))
table(["settings", "why it ended", "text"], rows)

# zh: "Its presets:" => "它的预设："
# zh: "settings" => "设置"
# zh: "why it ended" => "结束原因"
# zh: "text" => "文本"
# zh keeps: "role", "system", "content", "Answer with a numbered list.", "user"
# zh keeps: "Name three fruits.", "max_new_tokens", "stop_strings"

# %% [markdown]
# A reply ends with its turn, at a stop string, or at the limit. **Always check which,** since a reply that was cut short looks like any other text.
#
# The **presets** come from the model's `generation_config.json`. This model's presets only name its special tokens. Others switch on sampling, with a temperature and cuts of their own. transformers and vLLM's server apply presets without telling you, so read that file, and spell out every setting that you measured.
#
# ## The same in transformers

# %% [markdown] zh="c9ab1b22"
# 一条回复要么随着这一轮对话结束（`end_of_text`，即结束符），要么停在停止字符串上（`stop_string`），要么停在长度上限（`length`）。**一定要检查是哪一种，** 因为被截断的回复看上去和别的文本没什么两样。
#
# **预设**来自模型的 `generation_config.json`。这个模型的预设只列出了它的特殊词元。有些模型则会打开采样，并带上自己的温度和截断。transformers 和 vLLM 的服务器会不声不响地套用预设，所以要读一读这个文件，并把你测量过的每项设置都明确写出来。
#
# ## 在 transformers 中

# %%
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    logging,
)

logging.disable_progress_bar()
name = globals().get("MODEL_FILES", "google-t5/t5-small")
tokenizer = AutoTokenizer.from_pretrained(name)
has_encoder = AutoConfig.from_pretrained(name).is_encoder_decoder
kind = AutoModelForSeq2SeqLM if has_encoder else AutoModelForCausalLM
network = kind.from_pretrained(name, dtype="float32")

request = "translate English to German: The train leaves at noon."
inputs = tokenizer(request, return_tensors="pt")
output = network.generate(**inputs, do_sample=False, num_beams=4, max_new_tokens=30)
print(tokenizer.decode(output[0], skip_special_tokens=True))

# zh keeps: "translate English to German: The train leaves at noon."

# %%
network = None  # give its memory back
(ours,) = dl.generate(model, request, num_beams=4, max_new_tokens=30)
print("Same ids:", output[0].tolist()[-len(ours.token_ids) :] == ours.token_ids)

# zh: # give its memory back => # 释放它占用的内存
# zh: "Same ids:" => "id 相同："

# %% [markdown]
# ## The same in other engines
#
# Each cell gives the value that switches a setting off, then its default. Defaults in bold change your text unless you override them. A dash means that we found no such setting.
#
# | Off / default | transformers 5.27 | vLLM, `SamplingParams` | llama.cpp, `/completion` | OpenAI, Chat Completions |
# |---|---|---|---|---|
# | Greedy search | `do_sample=False`, the default | `temperature=0` | `temperature=-1` | `temperature=0` is the nearest |
# | `temperature` | 1 / 1 | 1 / 1 | 1 / **0.8** | 1 / 1 |
# | `top_k` | 0 / **50** | 0 / 0 | 0 / **40** | – |
# | `top_p` | 1 / 1 | 1 / 1 | 1 / **0.95** | 1 / 1 |
# | `min_p` | `None` / `None` | 0 / 0 | 0 / **0.05** | – |
# | Repetition penalty | `repetition_penalty` 1 / 1 | `repetition_penalty` 1 / 1 | `repeat_penalty` 1 / 1 | – |
# | `frequency_penalty`, `presence_penalty` | – | 0 / 0 | 0 / 0 | 0 / 0 |
# | Beam search | `num_beams` 1 / 1 | a separate `BeamSearchParams` | – | – |
# | Samples | `num_return_sequences` 1 / 1 | `n` 1 / 1 | `n_cmpl` | `n` 1 / 1 |
# | New tokens | `max_new_tokens` – / **20** | `max_tokens` `None` / **16** | `n_predict` -1 / -1 | `max_completion_tokens` |
# | Stop strings | `stop_strings`, kept in the text | `stop`, cut off | `stop`, cut off | `stop`, cut off |
# | Why it ended | – | `finish_reason` | `stop_type` | `finish_reason` |
#
# Read in vLLM's `sampling_params.py` at commits `079d54c` and `0054cf9` (the earlier wants `top_k=-1` for off), llama.cpp's server README at `2b263e6` and `001648d` with `common.h` at `001d906`, and OpenAI's `openapi.yaml` at `d033c36`. Defaults change, so check your version. The order of the filters differs too (lesson 09).
#
# ## Exercises
#
# ### Find the bug: an interval that is far too wide · 5 min · medium
#
# This should return the margin of the mean gap between two strategies, $2 s / \sqrt{n}$, from their scores on the same sentences. `ddof=1` gives a sample's standard deviation.
#
# ??? Hint
#     One strategy scores 21 and 81, and the other 20 and 80. How much does the *gap* vary?
#
# ??? Solution
#     It ignored the pairing. Sentences differ in difficulty far more than good strategies differ from each other.
#
#     {{solution margin}}

# %% [markdown] zh="0a258ae9"
# ## 在其他引擎中
#
# 每一格先给出关闭该设置的值，再给出默认值。加粗的默认值如果不覆盖，就会改变你的文本。短横线表示我们没有找到这项设置。
#
# | 关闭值 / 默认值 | transformers 5.27 | vLLM, `SamplingParams` | llama.cpp, `/completion` | OpenAI, Chat Completions |
# |---|---|---|---|---|
# | 贪心搜索 | `do_sample=False`，即默认 | `temperature=0` | `temperature=-1` | 最接近的是 `temperature=0` |
# | `temperature` | 1 / 1 | 1 / 1 | 1 / **0.8** | 1 / 1 |
# | `top_k` | 0 / **50** | 0 / 0 | 0 / **40** | – |
# | `top_p` | 1 / 1 | 1 / 1 | 1 / **0.95** | 1 / 1 |
# | `min_p` | `None` / `None` | 0 / 0 | 0 / **0.05** | – |
# | 重复惩罚 | `repetition_penalty` 1 / 1 | `repetition_penalty` 1 / 1 | `repeat_penalty` 1 / 1 | – |
# | `frequency_penalty`, `presence_penalty` | – | 0 / 0 | 0 / 0 | 0 / 0 |
# | 束搜索 | `num_beams` 1 / 1 | 另用 `BeamSearchParams` | – | – |
# | 样本数 | `num_return_sequences` 1 / 1 | `n` 1 / 1 | `n_cmpl` | `n` 1 / 1 |
# | 新词元数 | `max_new_tokens` – / **20** | `max_tokens` `None` / **16** | `n_predict` -1 / -1 | `max_completion_tokens` |
# | 停止字符串 | `stop_strings`，保留在文本中 | `stop`，被切掉 | `stop`，被切掉 | `stop`，被切掉 |
# | 结束原因 | – | `finish_reason` | `stop_type` | `finish_reason` |
#
# 依据：vLLM 的 `sampling_params.py`，提交 `079d54c` 和 `0054cf9`（较早的那个要用 `top_k=-1` 表示关闭）；llama.cpp 服务器的 README，提交 `2b263e6` 和 `001648d`，以及提交 `001d906` 的 `common.h`；OpenAI 的 `openapi.yaml`，提交 `d033c36`。默认值会变，请核对你的版本。过滤器的顺序也各不相同（第 09 课）。
#
# ## 练习
#
# ### 找错：宽得离谱的区间 · 5 分钟 · 中等
#
# 给定两种策略在同一批句子上的得分，这个函数应该返回平均差值的误差幅度 $2 s / \sqrt{n}$。`ddof=1` 给出的是样本标准差。
#
# ??? 提示
#     一种策略得 21 分和 81 分，另一种得 20 分和 80 分。*差值*的波动有多大？
#
# ??? 答案
#     它忽略了配对。句子之间的难度差异，远大于好策略彼此之间的差异。
#
#     {{solution margin}}

# %% bug="margin"
check(margin)

# %% [markdown]
# ### Experiment: how many would settle it? · 10 min · medium
#
# Return the smallest $n$ at which the margin, `2 * spread / n ** 0.5`, is below `abs(gain)`. Once it passes, the cell tries each strategy's measured gap. Guess first.
#
# ??? Hint
#     Count up from `n = 1`, or solve for $n$.
#
# ??? Solution
#     {{solution sentences_needed}}
#
#     The bad strategies need a handful, and the close ones far more than we have. At those counts you have only about an even chance of seeing the gain, so plan for two or three times as many.

# %% [markdown] zh="9f985e1d"
# ### 做实验：多少个句子才能见分晓？ · 10 分钟 · 中等
#
# 返回使误差幅度 `2 * spread / n ** 0.5` 小于 `abs(gain)` 的最小 $n$。通过之后，单元格会代入每种策略实测的差值。先猜一猜。
#
# ??? 提示
#     从 `n = 1` 往上数，或者直接解出 $n$。
#
# ??? 答案
#     {{solution sentences_needed}}
#
#     糟糕的策略只需要几个句子；而难分高下的那些，所需的句子远多于我们现有的。句子刚好这么多时，看出差别的机会大约只有一半，所以请按两三倍来准备。


# %%
def sentences_needed(gain, spread):
    raise NotImplementedError


verdict = check(sentences_needed)
if verdict.passed:
    for strategy, each in scores.items():
        by_sentence = np.array(each) - scores["greedy"]
        if abs(gain := by_sentence.mean()) > 0.01:
            print(
                f"{strategy:<18} {gain:+5.1f} needs {sentences_needed(gain, by_sentence.std())}"
            )
verdict

# zh: f"{strategy:<18} {gain:+5.1f} needs {sentences_needed(gain, by_sentence.std())}" => f"差值 {gain:+5.1f}，需要 {sentences_needed(gain, by_sentence.std())} 个句子：{strategy:<18}"
# zh: # the n at which the margin equals the gain => # 误差幅度恰好等于提升量时的 n

# %% [markdown]
# ## Test yourself
#
# ??? Beam search's interval includes 0. Are the two strategies equally good?
#     We cannot say so. These sentences cannot tell them apart, and a few hundred might.
#
# ??? Would MBR write a good story?
#     It would pick the sample that shares most with the others. That is what you want only when there is a right answer to agree on.
#
# ??? You tried 30 settings, and the best beats greedy search by 2 points. What next?
#     Measure it again on sentences that took no part in the choice. The best of 30 is partly the luckiest.
#
# ## Recap
#
# - Choose by measuring: your task's own score, the same examples for all, and paired intervals.
# - Where the input pins down the output, search or agreement beats free sampling. Small gains take hundreds of examples to show.
# - To move to another engine, carry the template, the stopping rules and every setting, including those that you want off.
#
# That is the end of the course. Every strategy in it was the same loop: the model scores, filters adjust, and a rule chooses. When you meet a new setting in an API, ask which of those three it changes.
#
# **Sources:** Eikema and Aziz (2020), [Is MAP Decoding All You Need?](https://arxiv.org/abs/2005.10283); Koehn and Knowles (2017), [Six Challenges for Neural Machine Translation](https://arxiv.org/abs/1706.03872); chrF is by Popović (2015), as implemented in [sacreBLEU](https://github.com/mjpost/sacrebleu).

# %% [markdown] zh="edae33f3"
# ## 自测
#
# ??? 束搜索的区间包含 0。这两种策略一样好吗？
#     不能这么说。只是这些句子分不出它们的高下，换成几百个也许就能。
#
# ??? MBR 能写出好故事吗？
#     它会挑出与其他样本重合最多的那个。只有存在一个可以达成一致的正确答案时，这才是你想要的。
#
# ??? 你试了 30 种设置，最好的一种比贪心搜索高 2 分。下一步做什么？
#     在没有参与挑选的句子上再测一次。30 个里最好的，有一部分只是运气最好。
#
# ## 小结
#
# - 靠测量来选择：用任务自己的分数，所有策略用同样的例子，并看配对区间。
# - 当输入决定了输出时，搜索或求一致胜过放开采样。小的提升需要几百个例子才看得出来。
# - 换引擎时，要带上模板、停止规则和每一项设置，包括你想关掉的那些。
#
# 课程到此结束。其中的每种策略都是同一个循环：模型打分，过滤器调整，规则选择。以后在某个 API 里遇到新的设置，就问问它改变的是这三步中的哪一步。
#
# **来源：** Eikema 和 Aziz（2020），[Is MAP Decoding All You Need?](https://arxiv.org/abs/2005.10283)；Koehn 和 Knowles（2017），[Six Challenges for Neural Machine Translation](https://arxiv.org/abs/1706.03872)；chrF 由 Popović（2015）提出，这里用的是 [sacreBLEU](https://github.com/mjpost/sacrebleu) 的实现。
