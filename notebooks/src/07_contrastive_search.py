# %% [markdown]
# # 07 · Contrastive search
#
# **Sampling escapes loops by luck, and the same luck makes it drift. Can we avoid repeats on purpose?**
#
# **Contrastive search** considers only a few likely tokens, and prefers the one that is least like anything said so far. It uses no randomness.
#
# In about 45 minutes you will measure "alike" with the model's own vectors, build the search, and find out why it works on one model and fails on another.

# %% [markdown] zh="5e9f1715"
# # 07 · 对比搜索
#
# **采样靠运气跳出循环，也因为同样的运气而漂移。能不能有意识地避开重复？**
#
# **对比搜索**（contrastive search）只考虑少数几个高概率的词元，并从中挑出与前文最不相像的那个。它不使用随机性。
#
# 在大约 45 分钟里，你会用模型自己的向量来度量“相像”，实现这种搜索，并弄清为什么它在一个模型上有效，在另一个模型上却失灵。

# %% tags=["setup"]
import os
import json

import torch

import decoding_lib as dl
from decoding_lib.exercises import check, yours_or_ours
from decoding_lib.metrics import isotropy, similarities
from decoding_lib.strategies import contrastive_search, greedy
from decoding_lib.views import Explorer, contrastive_view, plots, slider, table

MODEL = os.environ.get("DECODING_MODEL", "HuggingFaceTB/SmolLM2-135M")  # any causal model

# zh: # any causal model => # 任何因果语言模型都可以

# %% [markdown]
# ## Tokens as arrows
#
# Inside a model, each token of a text becomes a **vector**: a list of numbers, which you can picture as an arrow. The vector from the model's last layer is the one that the logits are computed from. Tokens with like meanings, in like contexts, get arrows that point the same way.
#
# A real model's vectors have hundreds of numbers. This toy's have two.

# %% [markdown] zh="4802b666"
# ## 把词元看成箭头
#
# 在模型内部，文本的每个词元都会变成一个**向量**（vector）：一串数字，你可以把它想象成一个箭头。logit 就是由模型最后一层的向量算出来的。含义相近、上下文也相近的词元，箭头指向也相近。
#
# 真实模型的向量有几百个数，这个玩具模型的只有两个。（它的提示词是“cats chase”，即“猫追”；候选有 cats“猫”、kittens“小猫”、mice“老鼠”和 taxes“税”。）

# %%
toy = dl.load_toy("chase")

print(dl.next_tokens(toy, "cats chase"))
plots.arrows(
    toy.word_vectors,
    ["cats", "chase"],
    title="Which words point the same way as those in the text?",
)

# zh: "Which words point the same way as those in the text?" => "哪些词与前文的词方向一致？"
# zh keeps: "cats", "chase"

# %% [markdown]
# The **cosine** of the angle between two arrows measures how alike they are: 1 for the same direction, 0 for a right angle. For arrows of length 1, it is their **dot product**: multiply matching numbers, and add. `@` does that in Python.
#
# A candidate token $v$ has the **degeneration penalty**: its largest cosine with any earlier token, the prompt included. Its probability is its **confidence**. A weight $\alpha$ (alpha) between 0 and 1 sets the balance:
#
# $$\text{score}(v) = (1 - \alpha)\,\underbrace{P(v)}_{\text{confidence}} \; - \; \alpha\,\underbrace{\max_j \cos(h_v, h_j)}_{\text{penalty}}$$
#
# Here $h$ is a token's vector, and $j$ runs over the text so far. Only the $k$ likeliest tokens compete.
#
# **Predict:** after "cats chase", with $k = 3$ and $\alpha = 0.6$, which word wins? Judge the angles by eye. "cats" is both in the text and a candidate.

# %% [markdown] zh="d51b796d"
# 两个箭头夹角的**余弦**（cosine）度量它们有多像：同向为 1，垂直为 0。对长度为 1 的箭头来说，余弦就是它们的**点积**（dot product）：对应的数相乘，再相加。Python 中用 `@` 来算。
#
# 候选词元 $v$ 的**退化惩罚**（degeneration penalty），是它与前面任一词元（包括提示词）的余弦的最大值。它的概率叫作**置信度**（confidence）。介于 0 和 1 之间的权重 $\alpha$（alpha）决定两者的平衡：
#
# $$\text{得分}(v) = (1 - \alpha)\,\underbrace{P(v)}_{\text{置信度}} \; - \; \alpha\,\underbrace{\max_j \cos(h_v, h_j)}_{\text{惩罚}}$$
#
# 其中 $h$ 是词元的向量，$j$ 取遍已有的文本。只有概率最大的 $k$ 个词元参加比赛。
#
# **先猜一猜：** 在“cats chase”之后，取 $k = 3$、$\alpha = 0.6$，哪个词会赢？夹角用眼睛估计即可。“cats”既在前文中，也是候选。

# %%
vector = {word: torch.tensor(v, dtype=torch.float32) for word, v in toy.word_vectors.items()}
rows = []
for word, prob in dl.next_tokens(toy, "cats chase", n=3).items():
    penalty = max(float(vector[word] @ vector[earlier]) for earlier in ["cats", "chase"])
    rows.append([word, prob, penalty, 0.4 * prob - 0.6 * penalty])

table(["candidate", "confidence", "penalty", "score"], rows)

# zh: "candidate" => "候选"
# zh: "confidence" => "置信度"
# zh: "penalty" => "惩罚"
# zh: "score" => "得分"

# %% [markdown]
# ??? Answer
#     "mice" wins from third place. An n-gram ban would have stopped only "cats". The vectors also catch "kittens", which says the same thing in another word.
#
# ## Build it: the score
#
# `probs` holds the candidates' probabilities, and `candidates` has a row for each one's vector. `earlier` has a row for each token of the text. All three are tensors. Return each candidate's score. A list will do.
#
# A real model's vectors are *not* of length 1, so divide each dot product by both lengths. `v.norm()` is a vector's length.
#
# ??? Hint 1
#     Take one candidate at a time, as the cell above does. A list of scores will do.
#
# ??? Hint 2
#     For a candidate `v`, `earlier @ v` gives all its dot products, and `earlier.norm(dim=-1)` gives the rows' lengths. Divide, take `.max()`, and put that in the formula.
#
# ??? Solution
#     {{solution contrastive_scores}}
#
#     This version takes all the candidates at once. `.T` swaps rows and columns, so that `@` pairs each candidate with each earlier token. `[:, None]` stands a row of numbers in a column, and `amax(-1)` takes each row's largest.

# %% [markdown] zh="1d28ef83"
# ??? 看答案
#     排第三的“mice”（老鼠）赢了。n 元组禁令只拦得住“cats”（猫），向量却连“kittens”（小猫）也抓住了：它不过是换了个词说同一件事。
#
# ## 动手实现：得分
#
# `probs` 是各候选的概率，`candidates` 的每一行是一个候选的向量。`earlier` 的每一行是文本中一个词元的向量。三者都是张量。请返回每个候选的得分。用列表也可以。
#
# 真实模型的向量长度*不是* 1，所以每个点积都要除以两个向量的长度。`v.norm()` 是向量的长度。
#
# ??? 提示 1
#     像上面的单元格那样，一次处理一个候选。返回得分的列表就可以。
#
# ??? 提示 2
#     对候选 `v`，`earlier @ v` 给出它的全部点积，`earlier.norm(dim=-1)` 给出各行的长度。相除，取 `.max()`，再代入公式。
#
# ??? 答案
#     {{solution contrastive_scores}}
#
#     这个版本一次处理全部候选。`.T` 交换行和列，使 `@` 把每个候选与每个先前的词元配对。`[:, None]` 把一行数竖成一列，`amax(-1)` 取每一行的最大值。


# %%
def contrastive_scores(probs, candidates, earlier, alpha):
    raise NotImplementedError


contrastive_scores = yours_or_ours(contrastive_scores)
check(contrastive_scores)

# zh: """Each candidate's confidence, less its likeness to the earlier token that is most like it.""" => """每个候选的置信度，减去它与前文中最像它的词元的相似度。"""
# zh: # a row for each candidate => # 每个候选一行

# %% [markdown]
# ## Build it: the choice
#
# `tokens` is the text so far, and `logits` are those that follow it. Return the id of the best-scoring of the `k` likeliest tokens. Their confidence is the plain probability, out of the whole vocabulary. `earlier` is as above.
#
# A token's vector depends on what comes before it, so the model must read each candidate in its place. `model.vectors` takes a list of texts, as `model.logits` does, and returns a row for the *last* token of each.
#
# ??? Hint 1
#     There are four steps: the `k` ids, their vectors, their scores from your function above, and the winner. Is the winner's place among the `k` its id?
#
# ??? Hint 2
#     `ids = probs.topk(k).indices.tolist()` lists the candidates, and `probs[ids]` picks out their probabilities. The texts to ask about are `[tokens + [i] for i in ids]`.
#
# ??? Solution
#     {{solution contrastive_choice}}

# %% [markdown] zh="500b9e84"
# ## 动手实现：选择
#
# `tokens` 是目前的文本，`logits` 是它之后的 logit。请在概率最大的 `k` 个词元中，返回得分最高者的 id。它们的置信度就是在整个词表上算出的普通概率。`earlier` 的含义同上。
#
# 一个词元的向量取决于它的前文，所以模型必须把每个候选放到文本里读一遍。`model.vectors` 和 `model.logits` 一样接收一组文本，为每段文本的*最后一个*词元返回一行。
#
# ??? 提示 1
#     一共四步：`k` 个 id、它们的向量、用你上面的函数算出的得分、胜者。胜者在这 `k` 个中的位置，就是它的 id 吗？
#
# ??? 提示 2
#     `ids = probs.topk(k).indices.tolist()` 列出候选，`probs[ids]` 取出它们的概率。要问模型的文本是 `[tokens + [i] for i in ids]`。
#
# ??? 答案
#     {{solution contrastive_choice}}


# %%
def contrastive_choice(model, tokens, logits, earlier, k, alpha):
    raise NotImplementedError


contrastive_choice = yours_or_ours(contrastive_choice)
check(contrastive_choice)

# zh: """The best-scoring of the k likeliest tokens.""" => """概率最大的 k 个词元中得分最高的那个。"""
# zh: # out of the whole vocabulary => # 在整个词表上计算

# %% [markdown]
# The library's `contrastive_search` is lesson 00's loop, with your choice as its `choose`. It adds each winner's vector to `earlier`.

# %% [markdown] zh="98bd84a4"
# 库里的 `contrastive_search` 就是第 00 课的循环，只是用你写的选择函数充当 `choose`。它会把每个胜者的向量加进 `earlier`。


# %%
def search(model, prompt, k=4, alpha=0.6, max_new_tokens=48):
    yours = {"choice": contrastive_choice, "scores": contrastive_scores}
    return contrastive_search(model, prompt, k, alpha, max_new_tokens, **yours)


for k, alpha in [(3, 0.0), (3, 0.6), (4, 0.6)]:
    result = dl.run(search, toy, "cats chase", k=k, alpha=alpha, max_new_tokens=1)
    print(f"k = {k}, α = {alpha}: cats chase{result.text}")

# zh keeps: "choice", "scores", "cats chase", f"k = {k}, α = {alpha}: cats chase{result.text}"

# %% [markdown]
# $\alpha = 0$ is greedy search. And $k = 4$ shows what $k$ is for: some nonsense is usually less like the earlier text than any good word is, so it must be kept out of the contest.
#
# ## On SmolLM2
#
# From here on we mostly use SmolLM2-135M, a newer model of about GPT-2's size (a 270 MB download).

# %% [markdown] zh="4f6a7def"
# $\alpha = 0$ 就是贪心搜索。而 $k = 4$ 说明了 $k$ 的用处：胡话（“cats chase taxes”，猫追税）里往往有比任何合适的词都更不像前文的，所以必须把它挡在比赛之外。
#
# ## 在 SmolLM2 上
#
# 从这里开始，我们主要使用 SmolLM2-135M，一个与 GPT-2 大小相当、但更新的模型（需下载 270 MB）。下面的提示词意为“我最喜欢的颜色是”。

# %%
model = dl.load_model(MODEL)
MODEL_FILES = model.folder  # for the transformers cell below
COLOR = "My favorite color is"

looping = dl.run(greedy, model, COLOR, max_new_tokens=48)
varied = dl.run(search, model, COLOR, k=4, alpha=0.6, max_new_tokens=48)
dl.compare({"greedy": looping, "contrastive, k = 4, α = 0.6": varied})

# zh: # for the transformers cell below => # 供下面的 transformers 单元格使用
# zh: "greedy" => "贪心搜索"
# zh: "contrastive, k = 4, α = 0.6" => "对比搜索，k = 4，α = 0.6"

# %% [markdown]
# This loop is gone, with no dice involved. It is no guarantee: on eight other prompts, greedy search repeated a run of four tokens in six texts, and contrastive search in three. Notice the price too: the text avoids its own subject, and moves on to other things.
#
# Where does `model.vectors` get its rows? transformers calls them `hidden_states`, and has a set for each layer. This cell needs nothing of ours.

# %% [markdown] zh="0c88d400"
# 这个循环（“I like blue.”，我喜欢蓝色）消失了，而且没有掷任何骰子。但这不是保证：在另外八个提示词上，贪心搜索有六段文本重复了连续四个词元，对比搜索有三段。也请留意代价：文本会回避自己的主题，转去说别的（答完“蓝色”，就说起“我来得有点晚，不过几小时后就回来”）。
#
# `model.vectors` 的各行是从哪里来的？transformers 把它们叫作 `hidden_states`，每一层都有一组。这个单元格不依赖本课程的任何东西。

# %%
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, logging

logging.disable_progress_bar()
name = globals().get("MODEL_FILES", "HuggingFaceTB/SmolLM2-135M")
tokenizer = AutoTokenizer.from_pretrained(name)
network = AutoModelForCausalLM.from_pretrained(name, dtype="float32")

inputs = tokenizer("My favorite color is", return_tensors="pt")
with torch.no_grad():
    last_layer = network(**inputs, output_hidden_states=True).hidden_states[-1]
print("texts, positions, numbers in a vector:", list(last_layer.shape))

# zh: "texts, positions, numbers in a vector:" => "文本数、位置数、向量中数的个数："

# %%
network = tokenizer = None  # give their memory back
ours = model.vectors(dl.prefixes(model.encode(COLOR)))  # its first token, its first two, ...
print("Same vectors:", torch.allclose(ours, last_layer[0], atol=0.01))

# zh: # give their memory back => # 释放它们占用的内存
# zh: # its first token, its first two, ... => # 它的第一个词元、前两个词元……
# zh: "Same vectors:" => "向量相同："

# %% [markdown]
# Does a real model catch a repeat of meaning, as the toy did? With $\alpha = 1$, a score is minus the penalty.

# %% [markdown] zh="5485a77a"
# 真实的模型能像玩具模型那样，抓住意思上的重复吗？$\alpha = 1$ 时，得分就是惩罚的相反数。（前文意为“这房子很大，而且”；候选是 large“大”、huge“巨大”、green“绿”和 old“旧”。）

# %%
text, options = model.encode("The house is big and"), ["large", "huge", "green", "old"]
candidates = model.vectors(
    [text + model.encode(f" {word}", starts_text=False) for word in options]
)
scores = contrastive_scores(torch.zeros(4), candidates, model.vectors(dl.prefixes(text)), 1)
{word: round(-float(score), 2) for word, score in zip(options, scores)}

# zh keeps: "large", "huge", "green", "old"

# %% [markdown]
# Somewhat. "large" and "huge" are penalised most, but not by much. A real vector also reflects a word's role in the sentence, so any adjective looks rather like "big".
#
# We can see what the search saw. In these maps, the cell at row $i$ and column $j$ is the cosine between tokens $i$ and $j$.

# %% [markdown] zh="861856fa"
# 有一点。“large”（大）和“huge”（巨大）受到的惩罚最重，但差距不大。真实的向量还反映一个词在句子里的作用，所以任何形容词看起来都有些像“big”（大）。
#
# 我们可以看看搜索所看到的东西。在下面的热力图中，第 $i$ 行第 $j$ 列的格子是词元 $i$ 和 $j$ 的余弦。


# %%
def vectors_of(result):
    return model.vectors(dl.prefixes(result.prompt + result.token_ids))


texts = {"greedy": looping, "contrastive": varied}
plots.heatmaps(
    {name: similarities(vectors_of(each)[:28]) for name, each in texts.items()},
    title="Where does each text repeat itself? Look for dark stripes.",
    labels=[[*map(model.label, each.prompt + each.token_ids)][:28] for each in texts.values()],
)

# zh: "contrastive" => "对比搜索"
# zh: "Where does each text repeat itself? Look for dark stripes." => "每段文本在哪里重复（深色条纹）？"

# %% [markdown]
# The main diagonal is each token with itself. Each stripe beside it is the text matching itself one or more rounds earlier.
#
# Below, each candidate points to the earlier token that it is most like. Find another step where the most confident candidate loses. Then lower $\alpha$ until the loop comes back.

# %% [markdown] zh="e5523235"
# 主对角线是每个词元与它自己。旁边的每一道条纹，都是文本与一轮或几轮之前的自己相吻合。
#
# 下面每个候选都指向与它最像的那个先前的词元。再找一步最有把握的候选落败的情况。然后调低 $\alpha$，直到循环重新出现。


# %%
def explore(prompt, alpha, k):
    return search(model, prompt, k, alpha, max_new_tokens=32)


Explorer(
    model,
    COLOR,
    explore,
    contrastive_view,
    step=3,
    alpha=slider("α", 0, 1, 0.6, 0.05),
    k=slider("k", 1, 10, 4),
)

# %% [markdown]
# ## Where it breaks
#
# Now the same search, with the same settings, on GPT-2.

# %% [markdown] zh="5c635371"
# ## 哪里会出问题
#
# 现在用同样的设置，在 GPT-2 上运行同样的搜索。

# %%
gpt2 = dl.load_model(os.environ.get("DECODING_MODEL", "openai-community/gpt2"))
dl.run(search, gpt2, COLOR, k=4, alpha=0.6, max_new_tokens=48)

# %% [markdown]
# It loops anyway. The penalty can only choose between candidates if their cosines differ, and in GPT-2 nearly all vectors point the same way. **Isotropy** measures how well they spread out: it is 1 minus the mean cosine between different tokens.

# %% [markdown] zh="c6fe1898"
# 它照样循环（反复说“我喜欢能看见天上的太阳”）。只有候选的余弦各不相同，惩罚才能在它们之间做出取舍，而 GPT-2 的向量几乎全都指向同一个方向。**各向同性**（isotropy）度量向量散得有多开：它等于 1 减去不同词元之间余弦的平均值。（下面的例句意为“年老的灯塔看守人每晚爬上楼梯，为船只点灯”。）

# %%
sentence = (
    "The old lighthouse keeper climbed the stairs every evening and lit the lamp for ships."
)
panels, labels = {}, []
for each in [model, gpt2]:
    vectors = each.vectors(dl.prefixes(each.encode(sentence)))
    panels[each.name] = similarities(vectors)
    labels.append([each.label(token) for token in each.encode(sentence)])
    print(f"{each.name}: isotropy {isotropy(vectors):.2f}")

plots.heatmaps(panels, "How alike do the tokens of one sentence look to each model?", labels)

# zh: f"{each.name}: isotropy {isotropy(vectors):.2f}" => f"{each.name}：各向同性 {isotropy(vectors):.2f}"
# zh: "How alike do the tokens of one sentence look to each model?" => "在各模型看来，同一句话的词元有多像？"
# zh keeps: "The old lighthouse keeper climbed the stairs every evening and lit the lamp for ships."

# %% [markdown]
# With every penalty close to 1, the confidence decides, and we are nearly back at greedy search. This is a quirk of the small GPT-2. You can check that the large one spreads its vectors out, if you have room for a 3 GB download and 9 GB of memory.

# %% [markdown] zh="023af3d3"
# 每个惩罚都接近 1，做决定的就成了置信度，我们几乎又回到了贪心搜索。这是小号 GPT-2 的怪癖。如果你能下载 3 GB 的文件，并且有 9 GB 内存，可以验证大号 GPT-2 的向量是散开的。

# %%
TRY_LARGE = False

if TRY_LARGE:
    large = dl.load_model("openai-community/gpt2-large")
    print(f"isotropy {isotropy(large.vectors(dl.prefixes(large.encode(sentence)))):.2f}")
    print(dl.run(search, large, "DeepMind Company is", k=4, alpha=0.6, max_new_tokens=40))

# zh: f"isotropy {isotropy(large.vectors(dl.prefixes(large.encode(sentence)))):.2f}" => f"各向同性 {isotropy(large.vectors(dl.prefixes(large.encode(sentence)))):.2f}"
# zh keeps: "DeepMind Company is"

# %% [markdown]
# ## The same in transformers
#
# In transformers 4, the call was `generate(**inputs, penalty_alpha=0.6, top_k=4)`. Version 5 no longer has it built in, so we compare with outputs that were recorded from version 4.55.4.

# %% [markdown] zh="54c08d16"
# ## 在 transformers 中
#
# 在 transformers 4 中，调用方式是 `generate(**inputs, penalty_alpha=0.6, top_k=4)`。第 5 版不再内置它，所以我们与用 4.55.4 版记录下来的输出比较。

# %%
for line in (dl.DATA / "transformers_outputs.jsonl").read_bytes().splitlines():
    case = json.loads(line)
    k, alpha, length = map(case["settings"].get, ["top_k", "penalty_alpha", "max_new_tokens"])
    for each in [model, gpt2]:
        if case["model"] == each.name and alpha:
            ours = dl.run(search, each, case["prompt"], k=k, alpha=alpha, max_new_tokens=length)
            same = ours.token_ids == case["outputs"][0]["token_ids"]
            print(f"{each.name}, k = {k}, α = {alpha}. Same ids: {same}")

# zh: f"{each.name}, k = {k}, α = {alpha}. Same ids: {same}" => f"{each.name}，k = {k}，α = {alpha}。id 相同：{same}"
# zh keeps: "transformers_outputs.jsonl", "settings", "top_k", "penalty_alpha", "max_new_tokens", "model", "prompt", "outputs", "token_ids"

# %% [markdown]
# ## Exercises
#
# ### Find the bug: overconfident · 5 min · medium
#
# `probs` holds the $k$ candidates' probabilities. This should return the position of the winner.
#
# ??? Hint
#     Compare it with the formula. If the candidates have 0.10 and 0.05, how sure is the model? How sure does this code think it is?
#
# ??? Solution
#     Top-k's habit of renormalising does not belong here. When the model is unsure, the penalty is *meant* to decide.
#
#     {{solution pick_candidate}}

# %% [markdown] zh="6a5566a9"
# ## 练习
#
# ### 找错：过于自信 · 5 分钟 · 中等
#
# `probs` 是 $k$ 个候选的概率。这个函数应当返回胜者的位置。
#
# ??? 提示
#     对照一下公式。如果两个候选的概率是 0.10 和 0.05，模型有多大把握？这段代码又以为它有多大把握？
#
# ??? 答案
#     Top-k 重新归一化的习惯不该带到这里来。模型没把握的时候，*本来就该*由惩罚来决定。
#
#     {{solution pick_candidate}}

# %% bug="pick_candidate"
check(pick_candidate)

# %% [markdown]
# ### Experiment: how much α does it take? · 10 min · medium
#
# Return the first value in `alphas` at which the winner is not the likeliest candidate, or `None`. Once it passes, the cell counts how many of 32 greedy steps each $\alpha$ would overturn, on both models.
#
# ??? Hint
#     For each `alpha`, compare the scores' `argmax()` with `probs.argmax()`.
#
# ??? Solution
#     {{solution first_switch}}
#
#     At $\alpha = 0.6$, more of SmolLM2's steps are overturned than of GPT-2's, whose penalties differ so little. Try other prompts: the size of the gap varies a lot.

# %% [markdown] zh="fe9f8a66"
# ### 做实验：α 要多大才够？ · 10 分钟 · 中等
#
# 返回 `alphas` 中第一个使胜者不再是概率最大的候选的值；没有则返回 `None`。通过之后，单元格会在两个模型上统计：贪心搜索的 32 步中，每个 $\alpha$ 会推翻多少步。
#
# ??? 提示
#     对每个 `alpha`，比较得分的 `argmax()` 和 `probs.argmax()`。
#
# ??? 答案
#     {{solution first_switch}}
#
#     $\alpha = 0.6$ 时，SmolLM2 被推翻的步数比 GPT-2 多，因为后者的各个惩罚相差太小。试试别的提示词：差距的大小变化很大。


# %%
def first_switch(probs, penalties, alphas):
    raise NotImplementedError


verdict = check(first_switch)
if verdict.passed:
    for each in [model, gpt2]:
        steps = dl.run(search, each, COLOR, alpha=0, max_new_tokens=32).steps
        # A row for each candidate: id, confidence, penalty, score.
        contests = [torch.tensor(step.notes["contest"]) for step in steps]
        switches = [first_switch(c[:, 1], c[:, 2], [0.2, 0.4, 0.6, 0.8]) for c in contests]
        print(
            each.name,
            {a: sum(s is not None and s <= a for s in switches) for a in [0.2, 0.4, 0.6, 0.8]},
        )
verdict

# zh: # A row for each candidate: id, confidence, penalty, score. => # 每个候选一行：id、置信度、惩罚、得分。
# zh keeps: "contest"

# %% [markdown]
# ## Test yourself
#
# ??? Which two settings each turn contrastive search into greedy search?
#     $\alpha = 0$, which drops the penalty, and $k = 1$, which leaves no contest.
#
# ??? At α = 1 the confidence counts for nothing. Why is the text not pure noise?
#     The candidates are still the model's $k$ likeliest tokens.
#
# ??? Would you use it to copy a name out of the prompt?
#     No. It penalises whatever resembles the prompt, and here a repeat is the right answer.
#
# ## Recap
#
# - Contrastive search scores the $k$ likeliest tokens by confidence, less likeness to the text so far.
# - It is deterministic. It makes repeats rarer, and leans a little against words of like meaning.
# - It needs a model whose vectors spread out. Measure the isotropy before you trust it.
#
# **Sources:** Su et al. (2022), [A Contrastive Framework for Neural Text Generation](https://arxiv.org/abs/2202.06417); Su and Collier (2023), [Contrastive Search Is What You Need For Neural Text Generation](https://arxiv.org/abs/2210.14140); Lan (2022), [Generating Human-level Text with Contrastive Search in Transformers](https://huggingface.co/blog/introducing-csearch).

# %% [markdown] zh="f07e71a6"
# ## 自测
#
# ??? 哪两种设置各自都会让对比搜索变成贪心搜索？
#     $\alpha = 0$，它去掉了惩罚；$k = 1$，它让比赛无从比起。
#
# ??? α = 1 时置信度完全不起作用。为什么文本不是纯粹的噪声？
#     候选仍然是模型认为最可能的 $k$ 个词元。
#
# ??? 你会用它从提示词里抄出一个名字吗？
#     不会。凡是与提示词相像的它都惩罚，而在这里，重复才是正确答案。
#
# ## 小结
#
# - 对比搜索给概率最大的 $k$ 个词元打分：置信度减去与前文的相似度。
# - 它是确定性的。它让重复变少，也会稍稍避开意思相近的词。
# - 它需要一个向量足够分散的模型。信任它之前，先测一测各向同性。
#
# **来源：** Su 等（2022），[A Contrastive Framework for Neural Text Generation](https://arxiv.org/abs/2202.06417)；Su 和 Collier（2023），[Contrastive Search Is What You Need For Neural Text Generation](https://arxiv.org/abs/2210.14140)；Lan（2022），[Generating Human-level Text with Contrastive Search in Transformers](https://huggingface.co/blog/introducing-csearch)。
