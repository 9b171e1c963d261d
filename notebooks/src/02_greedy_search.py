# %% [markdown]
# # 02 · Greedy search
#
# **Sampling derails on unlikely tokens. Why not always take the likeliest?**
#
# That is **greedy search**. It needs no settings and no seed, and it never touches the tail.
#
# In about 35 minutes you will write it, and then see two ways in which it fails.

# %% [markdown] zh="eeaf28df"
# # 02 · 贪心搜索
#
# **采样会被低概率的词元带偏。为什么不每次都取概率最大的那个？**
#
# 这就是**贪心搜索**（greedy search）。它不需要任何设置，不需要种子，也从不碰尾部。
#
# 在大约 35 分钟里，你会写出它，再看到它的两种失败方式。

# %% tags=["setup"]
import os
from math import exp, log10

import decoding_lib as dl
from decoding_lib.exercises import check, yours_or_ours
from decoding_lib.strategies import exhaustive_search, write
from decoding_lib.views import Explorer, plots, slider, trees

MODEL = os.environ.get("DECODING_MODEL", "openai-community/gpt2")  # any causal model

# zh: # any causal model => # 任何因果语言模型都可以

# %% [markdown]
# ## One rule
#
# At each step $t$, greedy search takes the token with the highest probability:
#
# $$x_t = \arg\max_x P(x \mid x_1, \dots, x_{t-1})$$
#
# Softmax keeps the order of the logits, so we can skip it and take the largest logit.
#
# **Predict:** Engineer has 0.32 and Doctor has 0.30. In 100 runs, how often do we get Doctor?

# %% [markdown] zh="2eda6afe"
# ## 只有一条规则
#
# 在每一步 $t$，贪心搜索都取概率最高的词元：
#
# $$x_t = \arg\max_x P(x \mid x_1, \dots, x_{t-1})$$
#
# Softmax 不改变 logit 的大小顺序，所以可以跳过它，直接取最大的 logit。
#
# **先猜一猜：** 在“我梦想成为一名……”之后，Engineer（工程师）是 0.32，Doctor（医生）是 0.30。运行 100 次，会得到几次 Doctor？

# %%
dream = dl.load_toy("dream")
DREAM = "I have a dream of being a"
dl.next_tokens(dream, DREAM)

# %% [markdown]
# ??? Answer
#     Never. A lead of 0.02 wins every time, although the model gives 0.68 to "something else".
#
# ## Build it: greedy search
#
# Yield the id of the likeliest token at each step, until you have yielded end-of-text or `max_new_tokens` ids. Write the loop again from memory, or use lesson 00's `write(model, prompt, choose, max_new_tokens)`, which is imported above.
#
# ??? Hint 1
#     The loop is: score, choose, append, stop. Only the choosing is new. You want the *position* of the largest logit, not its value.
#
# ??? Hint 2
#     `int(logits.argmax())` is that position. Put it in a function `choose(logits, tokens)`. `yield from write(...)` passes on all that `write` yields.
#
# ??? Solution
#     {{solution greedy_search}}

# %% [markdown] zh="8613c0e6"
# ??? 看答案
#     一次也不会。0.02 的领先每次都赢，尽管模型给“别的职业”的概率合计有 0.68。
#
# ## 动手实现：贪心搜索
#
# 每一步都 yield 概率最大的词元的 id，直到交出结束符，或者交满 `max_new_tokens` 个为止。你可以凭记忆把循环再写一遍，也可以用第 00 课的 `write(model, prompt, choose, max_new_tokens)`，上面已经导入了它。
#
# ??? 提示 1
#     循环就是：打分、选择、追加、停止。只有“选择”是新的。你要的是最大 logit 的*位置*，而不是它的值。
#
# ??? 提示 2
#     `int(logits.argmax())` 就是那个位置。把它写进函数 `choose(logits, tokens)`。`yield from write(...)` 会把 `write` 交出的内容逐个转交出去。
#
# ??? 答案
#     {{solution greedy_search}}


# %%
def greedy_search(model, prompt, max_new_tokens):
    raise NotImplementedError


greedy_search = yours_or_ours(greedy_search)
check(greedy_search)

# zh: """Yield the likeliest token at every step.""" => """每一步都交出概率最大的词元。"""

# %% [markdown]
# `dl.run` runs such a generator on a text, and notes each token's probability. `dl.run_many` does so for a list of texts.

# %% [markdown] zh="72c86a3f"
# `dl.run` 在一段文本上运行这样的生成器，并记下每个词元的概率。`dl.run_many` 则对一组文本这样做。

# %%
[result.text for result in dl.run_many(greedy_search, dream, [DREAM] * 5)]

# %% [markdown]
# ## From tokens to texts
#
# This toy writes two words after "The".

# %% [markdown] zh="749096b2"
# ## 从词元到文本
#
# 这个玩具模型在“The”（那个）之后写两个词。（第一个词是 nice“和善的”、dog“狗”或 car“汽车”；“The nice woman”是“那位和善的女士”，“The dog has”是“那只狗有”。）

# %%
tree = dl.load_toy("nice_woman")
tree.table

# %% [markdown]
# **Predict:** which two does greedy search write, and which pair is the likeliest? A pair's probability is the product of its two.
#
# To be sure of the best pair, list every pair. That is **exhaustive search**.

# %% [markdown] zh="49fcbdbb"
# **先猜一猜：** 贪心搜索会写出哪两个词？哪一对词的概率最大？一对词的概率是两个概率的乘积。
#
# 要确定哪一对最好，就把每一对都列出来。这叫**穷举搜索**（exhaustive search）。

# %%
taken = dl.run(greedy_search, tree, "The", max_new_tokens=2)
every = exhaustive_search(tree, tree.encode("The"), max_new_tokens=2)  # likeliest first

print(f"greedy:     The{taken.text:<12} {exp(taken.logprob):.2f}")
print(f"exhaustive: The{tree.decode(every[0].tokens):<12} {exp(every[0].logprob):.2f}")
trees.toy_tree(
    tree,
    tree.encode("The"),
    every,
    taken.token_ids,
    "Does greedy search find the likeliest pair?",
)

# zh: # likeliest first => # 最可能的在前
# zh: f"greedy:     The{taken.text:<12} {exp(taken.logprob):.2f}" => f"贪心：The{taken.text:<12} {exp(taken.logprob):.2f}"
# zh: f"exhaustive: The{tree.decode(every[0].tokens):<12} {exp(every[0].logprob):.2f}" => f"穷举：The{tree.decode(every[0].tokens):<12} {exp(every[0].logprob):.2f}"
# zh: "Does greedy search find the likeliest pair?" => "贪心搜索能找到概率最大的一对词吗？"
# zh keeps: "The"

# %% [markdown]
# ??? Answer
#     "nice" beats "dog" at step 1, so greedy search never sees the 0.9 that waits behind "dog". It ends with $0.5 \times 0.4 = 0.20$, where $0.4 \times 0.9 = 0.36$ was on offer.
#
# Then why not always search exhaustively? With a vocabulary of $V$ tokens there are $V^n$ texts of length $n$. For GPT-2:

# %% [markdown] zh="51b38640"
# ??? 看答案
#     第 1 步“nice”胜过了“dog”，于是贪心搜索永远看不到藏在“dog”后面的那个 0.9。它最终得到 $0.5 \times 0.4 = 0.20$，而本来有 $0.4 \times 0.9 = 0.36$ 可选。
#
# 那为什么不总是穷举呢？词表有 $V$ 个词元时，长度为 $n$ 的文本共有 $V^n$ 种。对 GPT-2 来说：

# %%
for n in [1, 2, 3, 5, 20]:
    print(f"length {n:>2}: about 10^{n * log10(50_257):.0f} texts")

# zh: f"length {n:>2}: about 10^{n * log10(50_257):.0f} texts" => f"长度 {n:>2}：约 10^{n * log10(50_257):.0f} 种文本"

# %% [markdown]
# At a billion texts a second, five tokens would take ten million years. Lesson 03 finds a middle way.
#
# ## On GPT-2
#
# First, a short continuation.

# %% [markdown] zh="b6149fa2"
# 就算每秒检查十亿段文本，五个词元也要花一千万年。第 03 课会找到一条折中的路。
#
# ## 在 GPT-2 上
#
# 先看一段简短的续写（提示词意为“我有一个梦想”，模型接上的是“当一名医生。”）。

# %%
model = dl.load_model(MODEL)
MODEL_FILES = model.folder  # for the transformers cell below
dl.run(greedy_search, model, "I have a dream", max_new_tokens=5)

# zh: # for the transformers cell below => # 供下面的 transformers 单元格使用
# zh keeps: "I have a dream"

# %% [markdown]
# ## Where it breaks: loops
#
# Now let it run for longer.

# %% [markdown] zh="51ca73e3"
# ## 哪里会出问题：循环
#
# 现在让它多写一些（提示词意为“我最喜欢的颜色是”）。

# %%
looping = dl.run(greedy_search, model, "My favorite color is", max_new_tokens=60)
looping

# zh keeps: "My favorite color is"

# %% [markdown]
# The shading fades as the text goes on: the model grows *more* sure of itself. Let us plot each token's probability, and mark the token that starts each round of the loop.

# %% [markdown] zh="645eb6b6"
# （大意：“太阳的蓝色。这是很美的颜色。”随后是一遍又一遍的“I love it.”，即“我喜欢它。”）越往后底色越浅：模型变得*越来越*有把握。我们把每个词元的概率画出来，并标出每一轮循环开头的那个词元。

# %%
ids, probs = looping.token_ids, [step.prob for step in looping.steps]
starts = [i for i, token in enumerate(ids) if model.label(token) == "␣I"]

print('Each "I":', [round(probs[i], 2) for i in starts])
plots.along_text(
    model,
    ids,
    probs,
    title="Does a repeat make the next repeat likelier?",
    y="probability of the chosen token",
    highlight={'"I", which starts a sentence': starts},
)

# zh: 'Each "I":' => "每个“I”的概率："
# zh: "Does a repeat make the next repeat likelier?" => "重复一次，会让下一次重复更可能吗？"
# zh: "probability of the chosen token" => "所选词元的概率"
# zh: '"I", which starts a sentence' => "句首的“I”（我）"

# %% [markdown]
# The first "I" had a probability of 0.17. It merely came first among many options. By the eleventh round it has 0.89, and it is still rising. To the model, a text that has said something three times is the kind of text that will say it a fourth time.
#
# So the loop feeds itself. Sampling would probably have left it early, while "I" had only 0.17 or 0.22. Greedy search never leaves. Text that is bland and repetitive in this way is called **degenerate**.
#
# Try your own prompts. Look at the step where the first repeat begins: how narrow was its win?

# %% [markdown] zh="fc329600"
# 第一个“I”（我）的概率是 0.17，它只不过在众多选项中排第一。到第十一轮，它已是 0.89，而且还在上升。在模型看来，一段把同一句话说了三遍的文本，正是那种还会说第四遍的文本。
#
# 所以循环会自我强化。如果是采样，多半会趁“I”只有 0.17 或 0.22 的时候早早脱身，贪心搜索却永远出不来。像这样乏味又重复的文本，叫作**退化**（degenerate）的文本。
#
# 试试你自己的提示词。看看第一次重复开始的那一步：它赢得有多险？


# %%
def explore(prompt, length):
    return greedy_search(model, prompt, length)


Explorer(
    model, "My favorite color is", explore, step=18, length=slider("new tokens", 1, 120, 40)
)

# zh: "new tokens" => "新词元数"

# %% [markdown]
# ## The same in transformers
#
# `do_sample=False` is greedy search. Say so explicitly: many models ship with sampling switched on.

# %% [markdown] zh="185d270a"
# ## 在 transformers 中
#
# `do_sample=False` 就是贪心搜索。请明确写出来：许多模型发布时默认开启了采样。

# %%
from transformers import AutoModelForCausalLM, AutoTokenizer, logging

logging.disable_progress_bar()
name = globals().get("MODEL_FILES", "openai-community/gpt2")
tokenizer = AutoTokenizer.from_pretrained(name)
network = AutoModelForCausalLM.from_pretrained(name, dtype="float32")

inputs = tokenizer("My favorite color is", return_tensors="pt")
output = network.generate(**inputs, do_sample=False, max_new_tokens=60)
print(tokenizer.decode(output[0]))

# %%
network = None  # give its memory back
print("Same ids:", output[0].tolist() == looping.prompt + looping.token_ids)

# zh: # give its memory back => # 释放它占用的内存
# zh: "Same ids:" => "id 相同："

# %% [markdown]
# ## Exercises
#
# ### Find the bug: look two steps ahead · 5 min · easy
#
# This should return the likeliest pair of tokens after the prompt. It finds "dog has" in the tree above, but only by luck.
#
# ??? Hint
#     How did we work out the 0.36 for "dog has"? Which number does the code rank it by?
#
# ??? Solution
#     {{solution best_pair}}

# %% [markdown] zh="2fb623f2"
# ## 练习
#
# ### 找错：向前看两步 · 5 分钟 · 简单
#
# 它应当返回提示词之后概率最大的那一对词元。在上面那棵树里它能找到“dog has”，但只是碰巧。
#
# ??? 提示
#     “dog has”的 0.36 是怎样算出来的？这段代码又是按哪个数给它排名的？
#
# ??? 答案
#     {{solution best_pair}}

# %% bug="best_pair"
check(best_pair)

# %% [markdown]
# ### Experiment: how long until it loops? · 10 min · medium
#
# Find the first run of `n` tokens that has already appeared, and return the position where that second appearance starts, or `None`. For `[1, 2, 1, 2]` and `n=2` it is 2. The two may overlap: for `[4, 4, 4]` it is 1. Once it passes, the cell tries five prompts. Add one that you think will never loop.
#
# ??? Hint
#     Slide a window of `n` tokens along the list, and keep the windows that you have seen in a set, as tuples.
#
# ??? Solution
#     {{solution first_repeat}}
#
#     On GPT-2 all five prompts repeat a run of five tokens within 100 tokens. Looping is the rule, not bad luck.

# %% [markdown] zh="0f780824"
# ### 做实验：多久会陷入循环？ · 10 分钟 · 中等
#
# 找出第一个此前已经出现过的、由连续 `n` 个词元组成的片段，返回它第二次出现时的起始位置；没有则返回 `None`。对 `[1, 2, 1, 2]` 和 `n=2`，答案是 2。两次出现可以重叠：对 `[4, 4, 4]`，答案是 1。通过之后，单元格会尝试五个提示词（“今天的天气”“1969 年，”“她打开盒子，然后”“猫是”“要想快乐，”）。再加一个你认为绝不会循环的。
#
# ??? 提示
#     让一个长度为 `n` 的窗口沿列表滑动，把见过的窗口以元组的形式存进一个集合。
#
# ??? 答案
#     {{solution first_repeat}}
#
#     在 GPT-2 上，五个提示词全都在 100 个词元之内重复了某个五词元片段。循环是常态，不是运气不好。


# %%
def first_repeat(tokens, n):
    raise NotImplementedError


verdict = check(first_repeat)
if verdict.passed:
    prompts = [
        "The weather today is",
        "In 1969,",
        "She opened the box and",
        "Cats are",
        "To be happy,",
    ]
    for text, result in zip(
        prompts, dl.run_many(greedy_search, model, prompts, max_new_tokens=100)
    ):
        print(f"{text:<24} first repeat at token {first_repeat(result.token_ids, 5)}")
verdict

# zh: f"{text:<24} first repeat at token {first_repeat(result.token_ids, 5)}" => f"{text:<24} 首次重复的位置：{first_repeat(result.token_ids, 5)}"
# zh keeps: "The weather today is", "In 1969,", "She opened the box and", "Cats are", "To be happy,"

# %% [markdown]
# ## Test yourself
#
# ??? Does greedy search find the likeliest text?
#     Not in general. It finds the likeliest token at each step, and a slightly worse token may lead to a far better text.
#
# ??? A greedy text is looping. Will it get out if you give it more tokens?
#     Almost never. Repeats tend to make the next one likelier.
#
# ??? When is greedy search a good choice?
#     When the answer is short and there is one right answer, such as a label or a fact copied from the prompt.
#
# ## Recap
#
# - Greedy search takes the `argmax` at each step, so one prompt gives one text.
# - It cannot see past the next token, and exhaustive search costs too much.
# - On open-ended text it loops, and repeats tend to strengthen the loop.
#
# **Sources:** Holtzman et al. (2020), [The Curious Case of Neural Text Degeneration](https://arxiv.org/abs/1904.09751); Xu et al. (2022), [Learning to Break the Loop](https://arxiv.org/abs/2206.02369). The toy tree's numbers are from von Platen (2020), [How to generate text](https://huggingface.co/blog/how-to-generate).

# %% [markdown] zh="bb8f6377"
# ## 自测
#
# ??? 贪心搜索能找到概率最大的文本吗？
#     一般不能。它找到的是每一步概率最大的词元，而一个稍差的词元可能通向好得多的文本。
#
# ??? 一段贪心生成的文本正在循环。多给它一些词元，它能走出来吗？
#     几乎不可能。重复往往会让下一次重复更可能发生。
#
# ??? 什么时候适合用贪心搜索？
#     答案很短、而且只有一个正确答案的时候，比如一个标签，或者从提示词中抄出的一个事实。
#
# ## 小结
#
# - 贪心搜索每一步都取 `argmax`，所以一个提示词只对应一段文本。
# - 它看不到下一个词元之后的情况，而穷举搜索的代价又太高。
# - 写开放式文本时它会循环，而重复往往让循环更牢固。
#
# **来源：** Holtzman 等（2020），[The Curious Case of Neural Text Degeneration](https://arxiv.org/abs/1904.09751)；Xu 等（2022），[Learning to Break the Loop](https://arxiv.org/abs/2206.02369)。玩具树中的数字取自 von Platen（2020），[How to generate text](https://huggingface.co/blog/how-to-generate)。
