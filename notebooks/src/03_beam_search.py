# %% [markdown]
# # 03 · Beam search
#
# **Greedy search missed a likelier text, and trying every text is impossible. What lies between?**
#
# Keep a few candidates alive at once. Each is called a **beam**, and their number is the **width**.
#
# This lesson takes two sittings of about 30 minutes each. In the first you will build the search. In the second you will teach it to finish, and find out that the likeliest text is not what we wanted after all.

# %% [markdown] zh="48435f39"
# # 03 · 束搜索
#
# **贪心搜索错过了概率更大的文本，而把每段文本都试一遍又不可能。两者之间有什么？**
#
# 同时保留几个候选，这就是**束搜索**（beam search）。每个候选叫一个**束**（beam），束的个数叫**束宽**（width），也简称宽度。
#
# 本课分两次学完，每次大约 30 分钟。上半节构建搜索本身；下半节教它如何收尾，并且你会发现，概率最大的文本原来并不是我们想要的。

# %% tags=["setup"]
import os
from functools import partial
from math import exp

import torch

import decoding_lib as dl
from decoding_lib.exercises import check, yours_or_ours
from decoding_lib.strategies import beam_search, exhaustive_search, greedy
from decoding_lib.views import LAST, Explorer, beam_view, plots, slider, table, trees

MODEL = os.environ.get("DECODING_MODEL", "openai-community/gpt2")  # any causal model

# zh: # any causal model => # 任何因果语言模型都可以

# %% [markdown]
# ## First sitting: expand, rank, prune
#
# Each step does three things:
#
# 1. **Expand** every beam by every possible token.
# 2. **Rank** all these longer texts together, by their whole probability.
# 3. **Prune**: keep the best `width`, and forget the others.
#
# Take last lesson's tree, with width 2. After one step the beams are "nice" (0.5) and "dog" (0.4), and "car" is pruned.
#
# | After | The next word |
# |---|---|
# | The nice (0.5) | woman 0.4, house 0.3, guy 0.3 |
# | The dog (0.4) | has 0.9, runs 0.05, and 0.05 |
#
# **Predict:** which two survive the second step?

# %% [markdown] zh="c30398ca"
# ## 上半节：扩展、排序、剪枝
#
# 每一步做三件事：
#
# 1. **扩展**（expand）：给每个束接上每一个可能的词元。
# 2. **排序**（rank）：把这些变长的文本放在一起，按整段的概率排序。
# 3. **剪枝**（prune）：保留最好的 `width` 个，丢掉其余的。
#
# 用上一课的那棵树，束宽取 2。一步之后，两个束是“nice”（和善的，0.5）和“dog”（狗，0.4），“car”（汽车）被剪掉。
#
# | 前文 | 下一个词 |
# |---|---|
# | The nice（0.5） | woman（女士）0.4，house（房子）0.3，guy（小伙子）0.3 |
# | The dog（0.4） | has（有）0.9，runs（跑）0.05，and（和）0.05 |
#
# **先猜一猜：** 第二步之后，留下的是哪两条？

# %%
tree = dl.load_toy("nice_woman")
beams = {"The nice": 0.5, "The dog": 0.4}

expanded = {
    f"{text} {word}": round(so_far * prob, 2)
    for text, so_far in beams.items()
    for word, prob in tree.table[text].items()
}
sorted(expanded.items(), key=lambda item: -item[1])

# zh keeps: "The nice", "The dog"

# %% [markdown]
# ??? Answer
#     "The dog has" comes from behind and wins. It had the chance because we kept the runner-up.
#
# Products of hundreds of probabilities are too small for a computer's numbers, so the code adds logarithms. The order is the same:
#
# $$\log P(x_1, \dots, x_n) = \sum_t \log P(x_t \mid x_1, \dots, x_{t-1})$$
#
# ### Build it: one step
#
# A beam is a pair, `(tokens, logprob)`: a list of its new token ids, and that sum, as in `([12, 7], -1.6)`. You get a list of `beams`, and a tensor `logprobs`, in which `logprobs[i][token]` is the log-probability of `token` after beam `i`.
#
# Return the best `count` extended beams, as a list of such pairs, best first. Leave out impossible tokens, whose log-probability is `-inf`.
#
# A Python loop over GPT-2's 50,000 tokens would make this lesson take many minutes. But only a beam's best `count` tokens can survive, and torch finds those at once: with `row = logprobs[i]`, `values, ids = row.topk(min(count, len(row)))`. Turn each into a list with `.tolist()`.
#
# ??? Hint 1
#     Follow the cell above: one list of all the longer beams, sorted, then cut. What takes the place of its `*`?
#
# ??? Hint 2
#     For each beam and its row, loop over `zip(ids.tolist(), values.tolist())`, and make `(tokens + [token], logprob + value)`. Sort all of them with `key=lambda beam: -beam[1]`, and keep `[:count]`.
#
# ??? Solution
#     {{solution best_extensions}}
#
#     This version ranks all the rows at once. `[:, None]` stands the beams' sums in a column, so that each is added to its own row. `flatten` lays the rows end to end, `topk` finds the highest, and `divmod` turns a position back into a row and a token: it divides, and gives the remainder too.

# %% [markdown] zh="9c7d48f5"
# ??? 看答案
#     “The dog has”（那只狗有）后来居上。它有这个机会，是因为我们保留了第二名。
#
# 几百个概率的乘积小到计算机无法表示，所以代码改为把对数相加。排序结果不变：
#
# $$\log P(x_1, \dots, x_n) = \sum_t \log P(x_t \mid x_1, \dots, x_{t-1})$$
#
# ### 动手实现：一步
#
# 一个束是一个二元组 `(tokens, logprob)`：它新写的词元 id 的列表，以及上面那个对数概率之和，例如 `([12, 7], -1.6)`。你会拿到列表 `beams` 和张量 `logprobs`，其中 `logprobs[i][token]` 是第 `i` 条束之后出现 `token` 的对数概率。
#
# 返回最好的 `count` 条扩展后的束：一个由这样的二元组组成的列表，最好的在前。不要包含不可能的词元，它们的对数概率是 `-inf`。
#
# 如果用 Python 循环遍历 GPT-2 的五万个词元，这一课要跑上好多分钟。不过每条束只有最好的 `count` 个词元可能留下，而 torch 一下就能找出它们：令 `row = logprobs[i]`，则 `values, ids = row.topk(min(count, len(row)))`。再用 `.tolist()` 把它们变成列表。
#
# ??? 提示 1
#     照着上面的单元格来：把所有加长的束放进一个列表，排序，再截断。那里的 `*` 现在该换成什么？
#
# ??? 提示 2
#     对每条束和它的那一行，遍历 `zip(ids.tolist(), values.tolist())`，构造 `(tokens + [token], logprob + value)`。用 `key=lambda beam: -beam[1]` 把它们全部排序，再保留 `[:count]`。
#
# ??? 答案
#     {{solution best_extensions}}
#
#     这个版本一次给所有行排名。`[:, None]` 把各束的和竖成一列，使每个和都加到自己那一行上。`flatten` 把各行首尾相接，`topk` 找出最大的几个，`divmod`（同时给出商和余数）再把位置还原成行号和词元。


# %%
def best_extensions(beams, logprobs, count):
    raise NotImplementedError


best_extensions = yours_or_ours(best_extensions)
check(best_extensions)

# zh: """Extend every beam by every possible token, and return the best `count`, best first.""" => """给每个束接上每个可能的词元，返回最好的 `count` 个，最好的在前。"""
# zh: # expand: the rows, end to end => # 扩展：各行首尾相接
# zh: # rank and prune => # 排序并剪枝

# %% [markdown]
# The search repeats your step. `log_softmax` turns logits into log-probabilities. Here it runs on a longer toy. Each box has its token's own probability, then that of the whole path. In each column, two boxes survive.

# %% [markdown] zh="1a6baa44"
# 搜索就是重复你写的这一步。`log_softmax` 把 logit 变成对数概率。这里用一个更长的玩具模型来运行（它最可能写出的句子意为“昨天那只猫坐在垫子上”）。每个方框里先是该词元自己的概率，然后是整条路径的概率。每一列有两个方框留下来。


# %%
def simple_beam_search(model, prompt, width, length):
    beams = [([], 0.0)]
    for _ in range(length):
        logprobs = model.logits([prompt + tokens for tokens, _ in beams]).log_softmax(-1)
        ranked = best_extensions(beams, logprobs, 2 * width)  # twice, to draw some pruned ones
        beams = ranked[:width]
        yield dl.BeamStep(ranked, beams)  # a note for the pictures


cat = dl.load_toy("cat")
prompt = cat.encode("Yesterday")
steps = list(simple_beam_search(cat, prompt, width=2, length=6))

for beam in steps[-1].live:
    print(f"{exp(beam.logprob):.3f}  Yesterday{cat.decode(beam.tokens)}")
trees.beam_tree(cat, prompt, steps[:3], "Which paths go on at each step, and which are pruned?")

# zh: # twice, to draw some pruned ones => # 取两倍，以便画出一些被剪掉的
# zh: # a note for the pictures => # 供画图用的记录
# zh: "Which paths go on at each step, and which are pruned?" => "每一步哪些路径留下，哪些被剪掉？"
# zh keeps: f"{exp(beam.logprob):.3f}  Yesterday{cat.decode(beam.tokens)}"

# %% [markdown]
# Step 2 keeps "the cat" and "a cat", and drops "the big" and "a mat". Step 3 keeps "the cat sat" and "a cat sat", and drops "the cat ran" and "a cat slept". Both beams end in the same word: a beam is a whole *text*, not a token.
#
# ### On GPT-2
#
# The map shows the whole search, and the table enlarges one step, in log-probabilities. Check one of its sums, and find a step where the lead changes hands. Then set the width to 1. Which strategy is that?

# %% [markdown] zh="2a6de681"
# 第 2 步保留“the cat”（那只猫）和“a cat”（一只猫），丢掉“the big”（那个大的）和“a mat”（一块垫子）。第 3 步保留“the cat sat”（那只猫坐）和“a cat sat”（一只猫坐），丢掉“the cat ran”（那只猫跑）和“a cat slept”（一只猫睡）。两个束以同一个词结尾：束是一整段*文本*，而不是一个词元。
#
# ### 在 GPT-2 上
#
# 图中是整个搜索过程（提示词意为“我最喜欢的颜色是”），表格把其中一步放大，数字是对数概率。验算其中一个加法，再找出领先者易主的一步。然后把**束宽**设为 1。这是哪种策略？

# %%
model = dl.load_model(MODEL)
MODEL_FILES = model.folder  # for the transformers cell below


def explore(prompt, width, length):
    return simple_beam_search(model, prompt, width, length)


Explorer(
    model,
    "My favorite color is",
    explore,
    beam_view,
    step=2,
    width=slider("width", 1, 8, 3),
    length=slider("new tokens", 1, 20, 10),
)

# zh: # for the transformers cell below => # 供下面的 transformers 单元格使用
# zh: "new tokens" => "新词元数"
# zh keeps: "My favorite color is"
# zh: "width" => "束宽"

# %% [markdown]
# Width 1 is greedy search. At width 3, "the" leads after one step, but "blue" takes over.
#
# ---
#
# **This is a good place for a break.** When you come back, run the cells above again first.
#
# ---
#
# ## Second sitting: finishing
#
# Real texts end, and at different lengths. A beam that reaches end-of-text must not be expanded, so we set it aside as **finished**. In the end we must compare finished beams of different lengths, and that is not a fair contest: every token lowers the probability, so short texts win.
#
# The usual repair divides by a power of the length. The power $\lambda$ is the **length penalty**:
#
# $$\text{score} = \frac{\log P}{\text{length}^{\lambda}}$$
#
# The length counts new tokens, end-of-text included. Despite its name, a higher penalty favours *longer* texts, because it divides a negative number by more.

# %% [markdown] zh="e1ce733a"
# 束宽为 1 就是贪心搜索。束宽为 3 时，第一步之后领先的是“the”（那个），随后被“blue”（蓝色）反超。
#
# ---
#
# **这里适合休息一下。** 回来以后，请先把上面的单元格重新运行一遍。
#
# ---
#
# ## 下半节：收尾
#
# 真实的文本会结束，而且长短不一。到达结束符的束不能再扩展，所以我们把它放到一边，称为**已完成**（finished）。最后必须比较长度不同的已完成的束，而这场比赛并不公平：每多一个词元，概率就低一些，所以短文本占便宜。
#
# 通常的补救办法是除以长度的某次幂。这个指数 $\lambda$ 叫**长度惩罚**（length penalty）：
#
# $$\text{得分} = \frac{\log P}{\text{长度}^{\lambda}}$$
#
# 长度只计新词元，包括结束符。虽然名叫惩罚，它越大反而越偏向*更长*的文本，因为这是拿一个负数去除以更大的数。

# %%
thanks = dl.load_toy("thanks")
endings = exhaustive_search(thanks, thanks.encode("Thanks"), max_new_tokens=6)[:3]

table(
    ["text", "length", "score, λ = 0", "score, λ = 1"],
    [
        ["Thanks" + thanks.decode(b.tokens), len(b.tokens), b.score(0), b.score(1)]
        for b in endings
    ],
)

# zh: "text" => "文本"
# zh: "length" => "长度"
# zh: "score, λ = 0" => "得分，λ = 0"
# zh: "score, λ = 1" => "得分，λ = 1"
# zh keeps: "Thanks"

# %% [markdown]
# At $\lambda = 0$ the score is the plain log-probability, and the curt "Thanks !" wins. At $\lambda = 1$ it is the mean per token, and the long text wins.
#
# ### Build it: finishing
#
# The full search keeps two lists. You get this step's `ranked` beams, best first, and those that had `finished` before. They are plain `(tokens, logprob)` pairs again. A beam has ended if its last id is in `end_ids`. Return two new lists:
#
# - **live:** the first `width` beams of `ranked` that have not ended.
# - **finished:** the earlier ones, and any that have ended among the first `width` of `ranked`. Of these keep the `width` with the best score, best first.
#
# ??? Hint 1
#     Each list is a filter and a cut. For one of them the cut comes first. Only one of them needs the formula above.
#
# ??? Hint 2
#     A beam's last id is `beam[0][-1]`, and its score is `beam[1] / len(beam[0]) ** length_penalty`. Pass that as the `key` of `sorted`, with `reverse=True`.
#
# ??? Solution
#     {{solution set_aside}}

# %% [markdown] zh="933bedde"
# $\lambda = 0$ 时，得分就是对数概率本身，简短的“Thanks !”（谢谢！）获胜。$\lambda = 1$ 时，得分是每个词元的平均值，长文本（“谢谢阅读本课”）获胜。
#
# ### 动手实现：收尾
#
# 完整的搜索维护两个列表。你会拿到这一步排好序的束 `ranked`（最好的在前），以及先前已完成的束 `finished`。它们仍然是普通的 `(tokens, logprob)` 二元组。一个束的最后一个 id 在 `end_ids` 中，它就结束了。请返回两个新列表：
#
# - **live：** `ranked` 中尚未结束的前 `width` 条束。
# - **finished：** 先前已完成的束，加上 `ranked` 的前 `width` 条中已经结束的束。从中保留得分最高的 `width` 条，最好的在前。
#
# ??? 提示 1
#     两个列表都是“筛选”加“截断”，其中一个要先截断。只有一个列表用得到上面的公式。
#
# ??? 提示 2
#     一个束的最后一个 id 是 `beam[0][-1]`，得分是 `beam[1] / len(beam[0]) ** length_penalty`。把它作为 `sorted` 的 `key`，并设 `reverse=True`。
#
# ??? 答案
#     {{solution set_aside}}


# %%
def set_aside(ranked, finished, width, end_ids, length_penalty):
    raise NotImplementedError


set_aside = yours_or_ours(set_aside)
check(set_aside)

# zh: """Sort this step's ranked beams into those that go on, and those that have finished.""" => """把这一步排好序的束分成两类：继续的和已完成的。"""

# %% [markdown]
# The library's `beam_search` takes your two functions as `extend` and `finish`. It stops once it has `width` finished beams, and no live one looks able to beat the worst of them.
#
# ??? The loop round your two functions
#     {{solution strategies.beam.follow_beams}}
#
# ??? The three stopping rules (early_stopping)
#     - `True`: stop as soon as `width` beams have finished. This is the fastest.
#     - `False`, the default: stop when the best live beam, scored at its present length, is no better than the worst finished one. This is a guess: with $\lambda > 0$, a score can still rise.
#     - `"never"`: stop only when it could not win even by reaching the length limit at no further cost.
#
#     {{solution strategies.beam.can_stop}}

# %% [markdown] zh="b64726f5"
# 库里的 `beam_search` 通过参数 `extend` 和 `finish` 接收你写的两个函数。等到有了 `width` 条已完成的束，而且看起来没有哪条存活的束能胜过其中最差的一条，它就停止。
#
# ??? 包在你的两个函数外面的循环
#     {{solution strategies.beam.follow_beams}}
#
# ??? 三种停止规则（early_stopping）
#     - `True`：一有 `width` 个束完成就停止。这最快。
#     - `False`（默认）：最好的进行中的束按当前长度计分，若不比最差的已完成的束好，就停止。这只是一种估计：$\lambda > 0$ 时，得分仍可能上升。
#     - `"never"`：只有当它即使不再损失概率、一直写到长度上限也赢不了时，才停止。
#
#     {{solution strategies.beam.can_stop}}


# %%
def search(model, text, **settings):
    yours = {"extend": best_extensions, "finish": set_aside}
    return dl.run_beams(beam_search, model, text, **yours, **settings)  # best first


for penalty in [0.0, 1.0]:
    best = search(thanks, "Thanks", width=3, length_penalty=penalty)[0]
    print(f"λ = {penalty}: Thanks{best.text}")

# zh: """Yield (ranked, live, finished) at each step. The last step's finished[0] is the winner.""" => """每一步交出 (ranked, live, finished)。最后一步的 finished[0] 是胜者。"""
# zh: # enough to stay full even if every beam ends => # 即使每个束都结束，也够补满
# zh: """With a full set of finished beams, is it time to give up on the live ones?""" => """已完成的束凑满之后，是否该放弃存活的束了？"""
# zh: # a guess: score it as if it ended now => # 估计：当作它现在就结束来计分
# zh: # a bound: it runs to the limit and loses no probability => # 上界：它写到长度上限，且不再损失概率
# zh: # best first => # 最好的在前
# zh keeps: "never", "extend", "finish", f"λ = {penalty}: Thanks{best.text}"

# %% [markdown]
# Now on GPT-2, with a prompt that invites a short ending. Green boxes are finished beams. Lower the length penalty until a shorter text wins.

# %% [markdown] zh="95dad21b"
# 现在换成 GPT-2，用一个容易很快结束的提示词（“谢谢阅读，我们……见”）。绿色方框是已完成的束。调低**长度惩罚**，直到更短的文本胜出。


# %%
def explore_endings(prompt, width, penalty):
    yours = {"extend": best_extensions, "finish": set_aside}
    return beam_search(model, prompt, width, 12, penalty, early_stopping="never", **yours)


Explorer(
    model,
    "Thanks for reading, and see you",
    explore_endings,
    beam_view,
    step=LAST,
    width=slider("width", 1, 8, 3),
    penalty=slider("length penalty", -1, 3, 1, 0.25),
)

# zh: "length penalty" => "长度惩罚"
# zh keeps: "Thanks for reading, and see you"

# %% [markdown]
# ### A wider beam can lose
#
# It is tempting to think that more beams can only help. In this toy, the last word is "u" with probability 0.9 after "A x", and with 0.6 anywhere else. Greedy search walks A, x, u, for $0.4 \times 0.4 \times 0.9 = 0.144$. Watch width 2.

# %% [markdown] zh="bc5d0071"
# ### 束更宽，反而可能输
#
# 人们很容易以为束越多越好。在这个玩具模型里，最后一个词是“u”的概率，在“A x”之后为 0.9，在其他地方都是 0.6。贪心搜索走的是 A、x、u，得到 $0.4 \times 0.4 \times 0.9 = 0.144$。请注意束宽为 2 的情况。

# %%
trap = dl.load_toy("wider_loses")

for width in [1, 2, 3]:
    best = search(trap, "Go", width=width, max_new_tokens=3)[0]
    print(f"width {width}:{best.text}  {exp(best.logprob):.4f}")

steps = list(simple_beam_search(trap, trap.encode("Go"), width=2, length=3))
trees.beam_tree(
    trap, trap.encode("Go"), steps, "What becomes of the path that greedy search would take?"
)

# zh: f"width {width}:{best.text}  {exp(best.logprob):.4f}" => f"宽度 {width}：{best.text}  {exp(best.logprob):.4f}"
# zh: "What becomes of the path that greedy search would take?" => "贪心搜索会走的那条路径，结局如何？"
# zh keeps: "Go"

# %% [markdown]
# At step 2, both of B's children edge out "A x", which was about to earn its 0.9. Width 2 ends at 0.1254, below greedy search. Beam search is still a gamble, only a better-informed one.
#
# ### What does width buy on GPT-2?
#
# Each step asks the model about `width` texts, so the work grows in proportion to the width. The cell also confirms that width 1 is greedy search. (Take $\lambda = 0$ for that: otherwise the search may look past the first ending for a better score.)

# %% [markdown] zh="b621dd81"
# 第 2 步，B 的两个分支都略胜“A x”一筹，而后者马上就能拿到那个 0.9。束宽 2 最终只有 0.1254，不如贪心搜索。束搜索仍然是赌博，只不过掌握的信息多一些。
#
# ### 在 GPT-2 上，束宽能换来什么？
#
# 每一步要向模型询问 `width` 段文本，所以工作量与束宽成正比。这个单元格也验证了束宽 1 就是贪心搜索。（为此要取 $\lambda = 0$：否则搜索可能越过第一个结尾，去寻找更高的得分。）这里的提示词意为“我喜欢和我可爱的狗一起散步”。

# %%
DOG = "I enjoy walking with my cute dog"
widths = [1, 2, 4, 8, 16]
searches = [list(simple_beam_search(model, model.encode(DOG), w, length=20)) for w in widths]
asked = [1 + sum(len(step.live) for step in steps[:-1]) for steps in searches]

by_greedy = dl.run(greedy, model, DOG)
by_width_1 = search(model, DOG, width=1, length_penalty=0.0)[0]
print("Width 1 is greedy:", by_width_1.token_ids == by_greedy.token_ids)
print("Texts that the model scored:", dict(zip(widths, asked)))
plots.lines(
    widths,
    {"best beam": [steps[-1].live[0].logprob for steps in searches]},
    title="Each doubling of the width doubles the work. What does it gain?",
    x="width",
    y="log-probability of 20 tokens",
    log="x",
)

# zh: "Width 1 is greedy:" => "宽度 1 就是贪心搜索："
# zh: "Texts that the model scored:" => "模型打过分的文本数："
# zh: "best beam" => "最好的束"
# zh: "Each doubling of the width doubles the work. What does it gain?" => "宽度加倍，工作量也加倍，换来了什么？"
# zh: "log-probability of 20 tokens" => "20 个词元的对数概率"

# %% [markdown]
# The cost is certain, and the gain is not. Width 8 does twice the work of width 4 for the same log-probability, and then width 16 gets lucky.
#
# ## Where it breaks
#
# **The beams are near copies.** Ask for all three beams, and you get one text with three endings. A small change near the end costs little probability, so such variants crowd out real alternatives.

# %% [markdown] zh="e95e0012"
# 代价是确定的，收益却不确定。束宽 8 的工作量是束宽 4 的两倍，对数概率却一样；到了束宽 16，又碰上了好运气。
#
# ## 哪里会出问题
#
# **各个束几乎是彼此的副本。** 把三个束都要来，得到的是同一段文本（“蓝色，我很喜欢它。我喜欢它的样子”）的三种结尾。在末尾稍作改动几乎不损失概率，于是这类变体挤掉了真正不同的选择。

# %%
search(model, "My favorite color is", width=3, max_new_tokens=16)

# %% [markdown]
# **It still loops.** Repeats are likely, and beam search is better at finding what is likely. A blunt fix is to forbid them. An **n-gram** is a run of $n$ tokens, and the filter `no_repeat_ngram` removes any token that would complete an n-gram for the second time.
#
# This is our first filter. `partial(f, n=2)` makes a copy of the function `f` with `n` already filled in.

# %% [markdown] zh="7333d577"
# **它仍然会循环。** 重复的内容概率高，而束搜索更擅长找到高概率的东西。一个简单粗暴的办法是禁止重复。**n 元组**（n-gram）是连续的 $n$ 个词元；过滤器 `no_repeat_ngram` 会移除任何将使某个 n 元组第二次出现的词元。
#
# 这是我们的第一个过滤器。`partial(f, n=2)` 得到函数 `f` 的一个副本，其中的 `n` 已经填好。

# %%
ban = [partial(dl.filters.no_repeat_ngram, n=2)]
settings = dict(width=5, max_new_tokens=43, early_stopping=True)

plain = search(model, DOG, **settings)[0]
banned = search(model, DOG, filters=ban, **settings)[0]
dl.compare({"no ban": plain, "no 2-gram twice": banned})

# zh: "no ban" => "无禁令"
# zh: "no 2-gram twice" => "禁止 2 元组重复"

# %% [markdown]
# With the ban, the text moves on. But the ban cannot tell a loop from a name.

# %% [markdown] zh="dfe101b5"
# 加上禁令，文本就往下走了（没有禁令时，它反复说“我不确定还能不能再和它一起散步”；有了禁令，它接着说“这件事我想了一阵子，我觉得该歇一歇了”）。但禁令分不清循环和专有名词（下面的提示词意为“《纽约时报》是一家报纸，总部位于”）。

# %%
NEWS = "The New York Times is a newspaper based in"
chains = {"no ban": [], "no 2-gram twice": ban}
dl.compare(
    {
        name: dl.run(greedy, model, NEWS, max_new_tokens=3, filters=f)
        for name, f in chains.items()
    }
)

# %% [markdown]
# "New York" has been used, so the paper moves to New Jersey.
#
# **People do not write the likeliest text.** Here is the start of a paragraph from Python's documentation (by the Python Software Foundation and its contributors). We let beam search continue it, and compare that with how its authors went on. The paragraph depends on your Python version.

# %% [markdown] zh="3dfe1afb"
# “New York”（纽约）已经用过了，于是这家报社搬到了“New Jersey”（新泽西）。
#
# **人写的并不是概率最大的文本。** 下面是 Python 文档（作者为 Python 软件基金会及其贡献者）中某一段的开头。我们让束搜索续写，再与原作者的写法比较。具体是哪一段，取决于你的 Python 版本。

# %% tags=["nbval-ignore-output"]
opening, rest = dl.texts.human_passages(2)[1]
human = dl.replay(model, opening, model.encode(rest, starts_text=False)[:45])
machine = search(model, opening, width=4, max_new_tokens=45)[0]
dl.compare({"human": human, "beam search": machine})

# zh: "human" => "人类"
# zh: "beam search" => "束搜索"

# %%
plots.lines(
    range(1, 46),
    {
        "beam search": [step.prob for step in machine.steps],
        "human": [step.prob for step in human.steps],
    },
    title="Who uses unlikely tokens: the person, or the search?",
    x="position in the continuation",
    y="probability of the token",
    log="y",
)

# zh: "Who uses unlikely tokens: the person, or the search?" => "谁会用低概率的词元：人，还是搜索？"
# zh: "position in the continuation" => "在续写中的位置"
# zh: "probability of the token" => "词元的概率"

# %% [markdown]
# The axis is logarithmic. The human line keeps plunging far below anything that beam search accepts. Those dips are where the writer tells us something: a token that could be predicted carries no news. A search for the likeliest text removes exactly those tokens.
#
# Did lesson 01 not blame unlikely tokens for derailing a text? The difference is who picks them. A person chooses the rare word that fits. A sampler draws blindly from an unreliable tail, and lands there more often than people do.
#
# For open-ended text we need some surprise back, without the tail's nonsense. Beam search suits tasks where the input pins down the output. Here T5, a translation model (240 MB), gets a sentence on which it pays.

# %% [markdown] zh="e56e9f7a"
# 纵轴是对数坐标。“人类”那条曲线一次次跌到束搜索绝不会接受的低处。这些低谷正是作者在告诉我们新东西的地方：能被预料到的词元不带来任何消息。而寻找概率最大的文本，去掉的恰恰是这些词元。
#
# 第 01 课不是说，是不太可能的词元把文本带偏的吗？区别在于由谁来选。人选的是那个恰好合适的少见词；采样器则是从不可靠的尾部盲目抽取，而且落到尾部的次数比人更多。
#
# 对于开放式文本，我们需要找回一些意外，又不能带上长尾里的胡话。束搜索适合输入决定输出的任务。下面是翻译模型 T5（240 MB），以及一个束搜索确有收获的句子（“把英语译成德语：孩子们太累了，在车里睡着了。”）。

# %%
translator = dl.load_model(os.environ.get("DECODING_MODEL", "google-t5/t5-small"))
source = (
    "translate English to German: The children were so tired that they fell asleep in the car."
)
translations = dl.compare(
    {
        "greedy": dl.run(greedy, translator, source, max_new_tokens=30),
        "width 4": search(translator, source, width=4, max_new_tokens=30)[0],
    }
)
del translator  # give its memory back
translations

# zh: "greedy" => "贪心"
# zh: "width 4" => "宽度 4"
# zh keeps: "translate English to German: The children were so tired that they fell asleep in the car."

# %% [markdown]
# Greedy search has the children *sleep* ("schlafen"). Beam search has them *fall asleep* ("eingeschlafen sind"), which is right. We picked this sentence: lesson 14 counts how often it happens.
#
# ## The same in transformers

# %% [markdown] zh="b1784e10"
# 贪心搜索让孩子们*睡觉*（“schlafen”）。束搜索让他们*睡着了*（“eingeschlafen sind”），这才是对的。这个句子是我们挑出来的：第 14 课会统计这种情况有多常见。
#
# ## 在 transformers 中

# %%
from transformers import AutoModelForCausalLM, AutoTokenizer, logging

logging.disable_progress_bar()
name = globals().get("MODEL_FILES", "openai-community/gpt2")
tokenizer = AutoTokenizer.from_pretrained(name)
network = AutoModelForCausalLM.from_pretrained(name, dtype="float32")

inputs = tokenizer("I enjoy walking with my cute dog", return_tensors="pt")
settings = dict(num_beams=5, early_stopping=True, no_repeat_ngram_size=2, max_new_tokens=43)
output = network.generate(**inputs, do_sample=False, **settings)
print(tokenizer.decode(output[0]))

# %%
network = None  # give its memory back
print("Same ids:", output[0].tolist() == banned.prompt + banned.token_ids)

# zh: # give its memory back => # 释放它占用的内存
# zh: "Same ids:" => "id 相同："

# %% [markdown]
# ## Exercises
#
# ### Find the bug: a search that often gets lucky · 10 min · medium
#
# This should return the best beam's tokens after `length` steps. It is often right, but not always.
#
# ??? Hint
#     One path has the probabilities 0.8 and 0.35, and another has 0.2 and 1.0. Which is likelier? Which does the code prefer? In your fix, remember that an impossible token has probability 0, and that `log_softmax` copes with that.
#
# ??? Solution
#     It adds probabilities. Add their logs.
#
#     {{solution best_path}}

# %% [markdown] zh="c6edfd06"
# ## 练习
#
# ### 找错：常常碰巧答对的搜索 · 10 分钟 · 中等
#
# 这个函数应当返回 `length` 步之后最好的束的词元。它经常是对的，但并非总是如此。
#
# ??? 提示
#     一条路径的概率是 0.8 和 0.35，另一条是 0.2 和 1.0。哪条更可能？代码更喜欢哪条？修改时请记住，不可能的词元概率为 0，而 `log_softmax` 能处理这种情况。
#
# ??? 答案
#     它把概率相加了。应当相加的是概率的对数。
#
#     {{solution best_path}}

# %% bug="best_path"
check(best_path)

# %% [markdown]
# ### Experiment: how wide is wide enough? · 10 min · medium
#
# Return the smallest width at which beam search, with $\lambda = 0$, ends with the same best tokens as `exhaustive_search(model, prompt, length)[0]`. Once it passes, the cell tries three toys. Guess their answers first.
#
# ??? Hint
#     `dl.last` runs a generator to its end, so the winner is `dl.last(beam_search(model, prompt, width, length, 0)).finished[0]`. Compare `.tokens`.
#
# ??? Solution
#     {{solution narrowest_width}}
#
#     The answers are 2, 1 and 1. In the last toy width 1 is enough and width 2 is not, so finding a width that works does not prove that every wider one will.

# %% [markdown] zh="c600ee4a"
# ### 做实验：多宽才够宽？ · 10 分钟 · 中等
#
# 返回最小的束宽，使束搜索（$\lambda = 0$）最终得到的最佳词元与 `exhaustive_search(model, prompt, length)[0]` 相同。通过之后，单元格会在三个玩具模型上试验。先猜一猜答案。
#
# ??? 提示
#     `dl.last` 会把生成器运行到底，所以胜者是 `dl.last(beam_search(model, prompt, width, length, 0)).finished[0]`。比较 `.tokens` 即可。
#
# ??? 答案
#     {{solution narrowest_width}}
#
#     答案是 2、1 和 1。在最后一个玩具模型里，束宽 1 够用，束宽 2 却不行，所以找到一个可行的束宽，并不能证明更宽的都可行。


# %%
def narrowest_width(model, prompt, length):
    raise NotImplementedError


verdict = check(narrowest_width)
if verdict.passed:
    for toy, text, length in [(tree, "The", 2), (cat, "Yesterday", 3), (trap, "Go", 3)]:
        print(f"{toy.name}: width {narrowest_width(toy, toy.encode(text), length)}")
verdict

# zh: f"{toy.name}: width {narrowest_width(toy, toy.encode(text), length)}" => f"{toy.name}：宽度 {narrowest_width(toy, toy.encode(text), length)}"
# zh keeps: "The", "Yesterday"

# %% [markdown]
# ## Test yourself
#
# ??? With width 3, does each beam keep its own best next token?
#     No. All the extensions are ranked together. One beam may supply all three survivors.
#
# ??? Your beam search ends its texts too soon. Do you raise or lower the length penalty?
#     Raise it. Dividing a negative sum by a larger number brings it closer to 0.
#
# ??? Would an infinitely wide beam write better stories?
#     It would find the likeliest text, which tends to be very short or very repetitive. The trouble is the goal, not the search.
#
# ## Recap
#
# - Beam search expands, ranks by summed log-probability, and prunes to `width`.
# - Finished beams are set aside, and compared under a length penalty.
# - It usually finds likelier text than greedy search, with no guarantee. Likelier is not more human.
#
# **Sources:** Holtzman et al. (2020), [The Curious Case of Neural Text Degeneration](https://arxiv.org/abs/1904.09751); Stahlberg and Byrne (2019), [On NMT Search Errors and Model Errors](https://arxiv.org/abs/1908.10090); von Platen (2020), [How to generate text](https://huggingface.co/blog/how-to-generate).

# %% [markdown] zh="38d4d21e"
# ## 自测
#
# ??? 束宽为 3 时，是每个束各自保留自己最好的下一个词元吗？
#     不是。所有的扩展放在一起排序。三个幸存者可能全都来自同一个束。
#
# ??? 你的束搜索总是过早结束。应该调高还是调低长度惩罚？
#     调高。负的和除以更大的数，会更接近 0。
#
# ??? 束宽无限大，能写出更好的故事吗？
#     它会找到概率最大的文本，而这种文本往往极短或极其重复。问题出在目标上，不在搜索上。
#
# ## 小结
#
# - 束搜索先扩展，再按对数概率之和排序，然后剪枝到 `width` 个。
# - 已完成的束被放到一边，最后在长度惩罚下比较。
# - 它通常能找到比贪心搜索概率更大的文本，但没有保证。概率更大不等于更像人话。
#
# **来源：** Holtzman 等（2020），[The Curious Case of Neural Text Degeneration](https://arxiv.org/abs/1904.09751)；Stahlberg 和 Byrne（2019），[On NMT Search Errors and Model Errors](https://arxiv.org/abs/1908.10090)；von Platen（2020），[How to generate text](https://huggingface.co/blog/how-to-generate)。
