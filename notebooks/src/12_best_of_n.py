# %% [markdown]
# # 12 · Best-of-n
#
# **A mask can force the form of an answer, but not make it right. What if we write many answers, and keep the best?**
#
# That is **best-of-n**. It spends more computing on one question, and it is only as good as the way that we choose.
#
# In about 40 minutes you will build ways of choosing, measure what each extra sample buys, and watch a checker being fooled.

# %% [markdown] zh="85b9e144"
# # 12 · Best-of-n（多中选优）
#
# **掩码能强制答案的形式，却不能让它正确。如果写出许多个答案，再留下最好的呢？**
#
# 这就是 **best-of-n**。它在一个问题上花费更多的计算，而效果好坏完全取决于我们怎样挑选。
#
# 在大约 40 分钟里，你会实现几种挑选的方法，测出每多一个样本能换来什么，并看到检查器是怎样被糊弄的。

# %% tags=["setup"]
import os
import json
import re
from functools import partial

import decoding_lib as dl
from decoding_lib.exercises import check, yours_or_ours
from decoding_lib.strategies.best_of_n import best_of_n, sample_pools
from decoding_lib.views import LAST, Explorer, Seed, menu, slider
from decoding_lib.views import plots, shortlist_view, table

MODEL = os.environ.get("DECODING_MODEL", "HuggingFaceTB/SmolLM2-135M")  # any causal model

# zh: # any causal model => # 任何因果语言模型都可以

# %% [markdown]
# ## A model that half knows
#
# This toy is shaky on its times tables. Greedy search always gets it wrong.

# %% [markdown] zh="9e736dc3"
# ## 一知半解的模型
#
# 这个玩具模型的乘法表背得不牢。贪心搜索每次都答错。

# %%
toy = dl.load_toy("times")
SUM = "7 x 8 ="
dl.next_tokens(toy, SUM)

# %% [markdown]
# Yet the right answer is in there. If one sample is right with probability $c$, then at least one of $n$ is right with probability
#
# $$1 - (1 - c)^n$$
#
# That is lesson 01's formula for the tail, now working *for* us. With $c = 0.35$ and $n = 8$ it gives 0.97. What is left is to pick that sample out. There are three common ways:
#
# - by **likelihood**: the sample with the highest mean log-probability;
# - by **vote**: the commonest answer;
# - by a **checker**: a program that tests an answer, as unit tests do for code.
#
# Each way is a function that takes a list of samples, and returns one of them. A sample has a `text` and a `mean_logprob`. Here is the first.

# %% [markdown] zh="8719ab33"
# 然而正确答案就在其中。如果一个样本正确的概率是 $c$，那么 $n$ 个样本中至少有一个正确的概率是
#
# $$1 - (1 - c)^n$$
#
# 这正是第 01 课关于尾部的公式，只不过这一次它在*帮*我们。$c = 0.35$、$n = 8$ 时，结果是 0.97。剩下的事就是把那个样本挑出来。常用的办法有三种：
#
# - 按**似然**（likelihood）：取平均对数概率最高的样本；
# - 按**投票**（vote）：取最常见的答案；
# - 按**检查器**（checker）：用程序来检验答案，就像用单元测试检验代码。
#
# 每种方法都是一个函数：接收样本的列表，返回其中一个。一个样本有 `text` 和 `mean_logprob` 两个属性。下面是第一种。

# %% include=["strategies.best_of_n.by_likelihood"]
# zh: """The sample that the model itself finds likeliest.""" => """模型自己认为最可能的样本。"""

# %% [markdown]
# ## Build it: the vote
#
# Return the sample whose text is the commonest. If several qualify, return the first of them.
#
# ??? Hint 1
#     `by_likelihood` has the right shape. What should its `key` measure here?
#
# ??? Hint 2
#     Make a list of the texts. `texts.count(text)` is a text's votes, and among equals `max` takes the first.
#
# ??? Solution
#     {{solution by_vote}}

# %% [markdown] zh="b1ead37c"
# ## 动手实现：投票
#
# 找出出现次数最多的 `text`，返回对应的样本。如果有好几个，就返回其中最靠前的。
#
# ??? 提示 1
#     `by_likelihood` 的结构正合适。在这里，它的 `key` 该衡量什么？
#
# ??? 提示 2
#     先列出所有文本。`texts.count(text)` 就是一段文本的票数，而遇到并列时 `max` 取最靠前的。
#
# ??? 答案
#     {{solution by_vote}}


# %%
def by_vote(samples):
    raise NotImplementedError


by_vote = yours_or_ours(by_vote)
check(by_vote)

# zh: """The commonest answer. Among equally common ones, the first.""" => """最常见的答案。同样常见时，取最靠前的。"""
# zh: # the first of equals => # 并列时取最靠前的

# %% [markdown]
# ## Build it: the checker
#
# `passes(text)` says if an answer is right. Return the likeliest sample that passes. If none does, you must still answer: return the likeliest of all.
#
# ??? Hint 1
#     Both cases end in the same choice, which is written above. They differ in who takes part.
#
# ??? Hint 2
#     Make a list of the samples that pass. Give `by_likelihood` that list or, if it is empty, all the samples.
#
# ??? Solution
#     {{solution by_checker}}

# %% [markdown] zh="5d8342b5"
# ## 动手实现：检查器
#
# `passes(text)` 判断一个回答是否正确。请返回通过检查的样本中似然最高的那个。如果一个都没通过，你仍然得给出回答：返回全部样本中似然最高的。
#
# ??? 提示 1
#     两种情况最后做的是同一种挑选，上面已经写好了。区别只在于谁有资格参加。
#
# ??? 提示 2
#     列出通过检查的样本。把这个列表交给 `by_likelihood`；如果它是空的，就交出全部样本。
#
# ??? 答案
#     {{solution by_checker}}


# %%
def by_checker(samples, passes):
    raise NotImplementedError


by_checker = yours_or_ours(by_checker)
check(by_checker)

# zh: """The likeliest sample that passes the check, or the likeliest of all if none does.""" => """通过检查的样本中似然最高的；都没通过，就取全部样本中似然最高的。"""

# %% [markdown]
# The library's `best_of_n` runs lesson 01's `sample` $n$ times side by side, and ends each at a line break. After each round it yields the `samples` so far, and `dl.last` runs it to its end.
#
# **Predict:** as $n$ grows, which of the three get better on the toy?

# %% [markdown] zh="36175717"
# 库里的 `best_of_n` 把第 01 课的 `sample` 并排运行 $n$ 次，每一次都在换行处结束。每一轮之后它会交出目前的 `samples`，而 `dl.last` 会把它运行到底。
#
# **先猜一猜：** 随着 $n$ 增大，三种方法中哪些在玩具模型上会变好？

# %%
choosers = {
    "likelihood": by_likelihood,
    "vote": by_vote,
    "checker": partial(by_checker, passes=lambda text: int(text) == 7 * 8),
}
ns = [1, 2, 4, 8, 16]
trials = [
    dl.last(best_of_n(toy, toy.encode(SUM), n=16, max_new_tokens=1, seed=s)).samples
    for s in range(1000)
]

plots.lines(
    ns,
    {
        name: [sum(choose(samples[:n]).text == "56" for samples in trials) / 1000 for n in ns]
        for name, choose in choosers.items()
    },
    title="Which way of choosing gains from more samples?",
    x="samples, n",
    y="share of trials right",
    log="x",
)

# zh: "likelihood" => "似然"
# zh: "vote" => "投票"
# zh: "checker" => "检查器"
# zh: "Which way of choosing gains from more samples?" => "样本增多，哪种挑选方法得益？"
# zh: "samples, n" => "样本数 n"
# zh: "share of trials right" => "答对的比例"

# %% [markdown]
# ??? Answer
#     The checker climbs to nearly 1. Likelihood gets *worse*: with more samples it is surer to find the model's favourite, and the favourite is wrong. A vote hardly moves, and with many more samples would also settle on the favourite. Votes help when the wrong answers scatter, and the right one is the commonest.
#
# ## On SmolLM2
#
# The task is to write a sentence with three given words. It is hard for a small model, and easy to check. The prompt gives two examples.

# %% [markdown] zh="da20496e"
# ??? 看答案
#     检查器一路升到接近 1。似然反而*更差*：样本越多，它就越有把握找到模型最看好的答案，而那个答案是错的。投票几乎没有变化，样本再多得多的话，它也会落到模型最看好的答案上。只有错误答案很分散、正确答案最常见时，投票才有帮助。
#
# ## 在 SmolLM2 上
#
# 任务是用给定的三个词造句。这对小模型来说很难，却很容易检查。提示词中给了两个示例（`Words:` 后面是给定的词，`Sentence:` 后面是造出的句子）。

# %%
model = dl.load_model(MODEL)
MODEL_FILES = model.folder  # for the transformers cell below
EXAMPLES = """Write a sentence with these three words.

Words: dog, ball, yard
Sentence: The dog chased a ball across the yard.

Words: boy, book, library
Sentence: A boy found an old book in the library.

"""
warm = [partial(dl.filters.temperature, t=0.8)]


def ask(words):
    return f"{EXAMPLES}Words: {words}\nSentence:"


def uses_all(words, text):
    """Does the text have each of the words?"""
    return all(dl.metrics.has_word(text, word) for word in re.findall(r"\w+", words))


def choosers_for(words):
    return choosers | {"checker": partial(by_checker, passes=partial(uses_all, words))}


# zh: # for the transformers cell below => # 供下面的 transformers 单元格使用
# zh: """Does the text have each of the words?""" => """文本里是否每个词都有？"""
# zh keeps: f"{EXAMPLES}Words: {words}\nSentence:"

# %% [markdown]
# Type three words of your own. Switch between the choosers: the samples stay the same, and only the winner changes. How large must $n$ be before one sample has all three words?

# %% [markdown] zh="1226259c"
# 输入你自己的三个英文词（现成的是 doctor 医生、nurse 护士、hospital 医院）。切换不同的挑选方法：样本保持不变，变的只是胜者。$n$ 要多大，才会有一个样本把三个词都用上？


# %%
def explore(prompt, choose, n, seed):
    if choose is by_checker:
        words = model.decode(prompt).split("Words:")[-1].removesuffix("Sentence:")
        choose = partial(by_checker, passes=partial(uses_all, words))
    return best_of_n(model, prompt, choose, n, 16, warm, seed)


Explorer(
    model,
    "doctor, nurse, hospital",
    explore,
    partial(shortlist_view, passes=uses_all),
    step=LAST,
    wrap=ask,
    choose=menu("choose by", choosers | {"checker": by_checker}, by_checker),
    n=slider("samples, n", 1, 16, 8),
    seed=Seed(),
)

# zh: "choose by" => "挑选方法"
# zh keeps: "Words:", "Sentence:", "doctor, nurse, hospital"

# %% [markdown]
# ### How much does it gain?
#
# We settled on the prompt with eight practice problems, and now measure on 40 others. A prompt can flatter the problems that it was tuned on.
#
# Each problem gets 16 samples. For $n = 4$, we split them into four groups and average over those. As in lesson 08, the table compares each chooser with greedy search problem by problem, and gives a 95% interval for the difference. This takes about 20 seconds.

# %% [markdown] zh="0ef4b230"
# ### 能提高多少？
#
# 我们是用八道练习题定下提示词的，现在换另外 40 道题来测量。提示词在用来调整它的那些题上，可能显得比实际更好。
#
# 每道题抽 16 个样本。对于 $n = 4$，我们把它们分成四组再取平均。和第 08 课一样，表格逐题比较每种挑选方法与贪心搜索，并给出差值的 95% 区间。这大约需要 20 秒。

# %% tags=["nbval-ignore-output"]
problems = [
    ", ".join(words)
    for words in json.loads((dl.DATA / "word_problems.json").read_bytes())["test"]
]
asked = [model.encode(ask(words)) for words in problems]
pools = dict(zip(problems, sample_pools(model, asked, n=16, filters=warm)))
by_greedy = dl.run_many(dl.strategies.greedy, model, asked, 16)
model.forget(free=True)  # give back the memory of its caches
greedy_right = [uses_all(w, each.text.split("\n")[0]) for w, each in zip(problems, by_greedy)]


def solved(name, n, words):
    winners = [choosers_for(words)[name](pools[words][i : i + n]) for i in range(0, 16, n)]
    return sum(uses_all(words, winner.text) for winner in winners) / len(winners)


scores = {
    name: [[solved(name, n, words) for words in problems] for n in ns] for name in choosers
}
measured = {name: [sum(each) / len(problems) for each in by_n] for name, by_n in scores.items()}
gains = {
    name: dl.metrics.paired_difference(by_n[-1], greedy_right) for name, by_n in scores.items()
}
table(
    ["n = 16", f"share of {len(problems)} solved", "gain over greedy", "interval: from", "to"],
    [[name, measured[name][-1], *gain] for name, gain in gains.items()],
)

# zh: f"share of {len(problems)} solved" => f"{len(problems)} 道题中解出的比例"
# zh: "gain over greedy" => "比贪心搜索提升"
# zh: "interval: from" => "区间下限"
# zh: "to" => "区间上限"
# zh keeps: "word_problems.json", "test"
# zh: # give back the memory of its caches => # 释放它的缓存所占的内存

# %%
plots.lines(
    ns,
    measured,
    title="What does each doubling of the cost buy?",
    x="samples, n (the tokens generated grow in proportion)",
    y="share of problems solved",
    log="x",
    levels={"greedy": sum(greedy_right) / len(problems)},
)

# zh: "What does each doubling of the cost buy?" => "代价每翻一倍，能换来什么？"
# zh: "samples, n (the tokens generated grow in proportion)" => "样本数 n（生成的词元数与它成正比）"
# zh: "share of problems solved" => "解出的比例"
# zh: "greedy" => "贪心搜索"

# %% [markdown]
# The checker's interval is far above 0, so its gain is real. Likelihood comes out a little ahead, but 40 problems are too few to be sure: its interval includes 0, as it did with three of four other seeds. The vote cannot be told from greedy search. Whole sentences rarely match, so it mostly takes the first sample.
#
# Here is how likelihood fails. In each of these problems a right answer was there to be chosen, but the likeliest sample leaves out an awkward word.

# %% [markdown] zh="f90e2810"
# 检查器的区间远高于 0，所以它的提升是真实的。似然略微领先，但 40 道题太少，还不能确定：它的区间包含 0；另换四个种子，有三个也是如此。投票和贪心搜索分不出高下：整句话很少完全相同，所以它多半只是取了第一个样本。
#
# 下面是似然失败的方式。在这几道题里，都有正确答案可供挑选，可似然最高的样本漏掉了一个不好安插的词（例如给的是 cat 猫、window 窗、sun 太阳，它写的却是“一只猫坐在窗台上”）。

# %% tags=["nbval-ignore-output"]
missed = []
for words, samples in pools.items():
    likeliest, checked = (
        choosers_for(words)[name](samples) for name in ["likelihood", "checker"]
    )
    if likeliest != checked:
        missed.append([words, likeliest.text, checked.text])

table(["words", "chosen by likelihood", "chosen by the checker"], missed[:3])

# zh: "words" => "给定的词"
# zh: "chosen by likelihood" => "按似然挑中的"
# zh: "chosen by the checker" => "检查器挑中的"

# %% [markdown]
# The cost is $n$ times the tokens. It is much less than $n$ times the wait, since the samples share each pass.
#
# ## Where it breaks
#
# We measured success with the very checker that did the choosing. It sees three words, and nothing else. Here are the least likely of the samples that passed.

# %% [markdown] zh="ba11edf6"
# 代价是 $n$ 倍的词元。等待的时间则远不到 $n$ 倍，因为各个样本共用每一次前向计算。
#
# ## 哪里会出问题
#
# 我们用来衡量成败的，正是负责挑选的那个检查器。它只看三个词，别的一概不看。下面是通过检查的样本中概率最低的几个。

# %% tags=["nbval-ignore-output"]
passed = [
    (each, words) for words in problems for each in pools[words] if uses_all(words, each.text)
]
passed.sort(key=lambda pair: pair[0].mean_logprob)

table(["words", "passes the check"], [[words, each.text] for each, words in passed[:5]])

# zh: "passes the check" => "通过检查的样本"

# %% [markdown]
# Nonsense passes, as long as it has the words. We asked for a *sentence*, and checked for less. The harder you select on a checker, the more you get of whatever satisfies it, meant or not. This is called **gaming** the checker. Best-of-n does it by accident, and here is what it would take to do it on purpose:

# %% [markdown] zh="46a44b78"
# 只要含有那几个词，胡话也能通过（例如“A computer is a desk in which employees carry office documents”，电脑是一张桌子，员工在里面搬办公室的文件）。我们要的是一个*句子*，检查的却比这少。越是用力按某个检查器筛选，得到的就越是那些能满足它的东西，不管是不是你的本意。这叫**钻检查器的空子**（gaming）。Best-of-n 是无意中做到的；如果存心这么做，只需要这样：

# %%
print("A bare list passes:", uses_all("cat, window, sun", "cat window sun"))

# zh: "A bare list passes:" => "光把词列出来也能通过："
# zh keeps: "cat, window, sun", "cat window sun"

# %% [markdown]
# So read the winners, and judge them by something that took no part in choosing them.
#
# ## The same in transformers
#
# `num_return_sequences` draws the $n$ samples in one call. The choosing is left to you.

# %% [markdown] zh="05eb31c8"
# 所以，请读一读胜出的样本，并用没有参与挑选的标准来评判它们。
#
# ## 在 transformers 中
#
# `num_return_sequences` 在一次调用中抽取 $n$ 个样本。挑选则由你自己来做。

# %% tags=["nbval-ignore-output"]
from transformers import AutoModelForCausalLM, AutoTokenizer, logging

logging.disable_progress_bar()
name = globals().get("MODEL_FILES", "HuggingFaceTB/SmolLM2-135M")
tokenizer = AutoTokenizer.from_pretrained(name)
network = AutoModelForCausalLM.from_pretrained(name, dtype="float32")

inputs = tokenizer("A doctor and a nurse", return_tensors="pt")
settings = dict(do_sample=True, temperature=0.8, top_k=0, max_new_tokens=12)
output = network.generate(**inputs, **settings, num_return_sequences=4)
print(*tokenizer.batch_decode(output, skip_special_tokens=True), sep="\n")
del network  # give its memory back

# zh: # give its memory back => # 释放它占用的内存

# %% [markdown]
# ## Exercises
#
# ### Find the bug: a checker that is easy to fool · 5 min · easy
#
# This should say if the text has each of the lower-case `words` as a whole word.
#
# ??? Hint
#     Does "We scatter on Sunday" have a cat and a sun?
#
# ??? Solution
#     {{solution has_words}}

# %% [markdown] zh="2df5602c"
# ## 练习
#
# ### 找错：容易糊弄的检查器 · 5 分钟 · 简单
#
# 这个函数应当判断：`words` 中的每个小写单词是否都作为完整的单词出现在文本中。
#
# ??? 提示
#     “We scatter on Sunday”（我们星期天散开）里有 cat（猫）和 sun（太阳）吗？留意 s**cat**ter 和 **Sun**day。
#
# ??? 答案
#     {{solution has_words}}

# %% bug="has_words"
check(has_words)

# %% [markdown]
# ### Experiment: how many samples would it take? · 10 min · medium
#
# One sample is right with probability `chance`. Return the smallest $n$ for which at least one is right with probability `target` or more. Once it passes, the cell works that out from the measured mean, and tests the forecast.
#
# ??? Hint
#     Count up from `n = 1` until `1 - (1 - chance) ** n` reaches the target.
#
# ??? Solution
#     {{solution samples_needed}}
#
#     The forecast is too hopeful. Problems differ: the easy ones are solved many times over, and the hard ones hardly ever.

# %% [markdown] zh="a822b795"
# ### 做实验：需要多少个样本？ · 10 分钟 · 中等
#
# 一个样本正确的概率是 `chance`。返回最小的 $n$，使至少有一个样本正确的概率不低于 `target`。通过之后，单元格会根据实测的均值算出这个数，并检验这一预测。
#
# ??? 提示
#     从 `n = 1` 往上数，直到 `1 - (1 - chance) ** n` 达到目标。
#
# ??? 答案
#     {{solution samples_needed}}
#
#     预测过于乐观了。题目难易不同：容易的被反复解出，难的却几乎从未解出。


# %%
def samples_needed(chance, target):
    raise NotImplementedError


verdict = check(samples_needed)
if verdict.passed and passed:
    chance = len(passed) / (16 * len(problems))
    n = samples_needed(chance, 0.9)
    print(f"One sample is right {chance:.0%} of the time, so {n} should solve 90%.")
    print(f"In fact 16 solved {measured['checker'][-1]:.0%}.")
verdict

# zh: f"One sample is right {chance:.0%} of the time, so {n} should solve 90%." => f"一个样本正确的概率是 {chance:.0%}，所以 {n} 个样本应当能解出 90%。"
# zh: f"In fact 16 solved {measured['checker'][-1]:.0%}." => f"实际上，16 个样本解出了 {measured['检查器'][-1]:.0%}。"

# %% [markdown]
# ## Test yourself
#
# ??? What does best-of-n do at temperature 0?
#     It pays $n$ times for one answer. The samples have to differ.
#
# ??? A model never gives the right answer any real probability. Can a perfect checker help?
#     No. It can only choose among what was written.
#
# ??? When is a vote the right chooser?
#     When there is no checker, the answers are short enough to match exactly, and the right one is commoner than any one wrong one.
#
# ## Recap
#
# - Best-of-n turns "sometimes right" into "usually right", if you can recognise a right answer.
# - Likelihood and votes only amplify what the model already believes.
# - You get what you check for, and no more.
#
# That completes Part 2. In Part 3 you leave our library behind, and choose a strategy for a real task.
#
# **Sources:** Cobbe et al. (2021), [Training Verifiers to Solve Math Word Problems](https://arxiv.org/abs/2110.14168); Wang et al. (2022), [Self-Consistency Improves Chain of Thought Reasoning in Language Models](https://arxiv.org/abs/2203.11171).

# %% [markdown] zh="f5704e9c"
# ## 自测
#
# ??? 温度为 0 时，best-of-n 会怎样？
#     它为同一个答案付出 $n$ 倍的代价。样本必须各不相同才有用。
#
# ??? 模型从不给正确答案任何像样的概率。完美的检查器帮得上忙吗？
#     帮不上。它只能在写出来的东西里挑选。
#
# ??? 什么时候适合用投票来挑选？
#     没有检查器，答案短到可以精确匹配，而且正确答案比任何一个错误答案都更常见的时候。
#
# ## 小结
#
# - 只要你认得出正确答案，best-of-n 就能把“有时对”变成“通常对”。
# - 似然和投票只会放大模型原本就相信的东西。
# - 你检查什么，就得到什么，不会更多。
#
# 第二部分到此结束。在第三部分里，你将丢开我们的库，并为一个真实的任务选择策略。
#
# **来源：** Cobbe 等（2021），[Training Verifiers to Solve Math Word Problems](https://arxiv.org/abs/2110.14168)；Wang 等（2022），[Self-Consistency Improves Chain of Thought Reasoning in Language Models](https://arxiv.org/abs/2203.11171)。
