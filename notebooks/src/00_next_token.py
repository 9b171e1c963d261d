# %% [markdown]
# # 00 · The next token
#
# **A language model does not write text. So where does the text come from?**
#
# A model does one thing: given some text, it gives a probability to everything that could come next. Something else has to *choose*. That something is a **decoding strategy**, a few lines of code outside the model, and it decides whether the same model sounds dull, lively or deranged.
#
# In about 30 minutes you will turn a model's scores into probabilities, write the loop that every strategy shares, and be the decoder for GPT-2 yourself. You need some Python and to know what a probability is.
#
# Run each cell with **Shift+Enter**. At each **Predict**, make your guess before you run the cell or open the answer.

# %% [markdown] zh="592a92f4"
# # 00 · 下一个词元
#
# **语言模型并不写文章。那么文章是从哪里来的？**
#
# 模型只做一件事：给它一段文本，它为接下来每一种可能的内容给出一个概率。至于*选*哪一个，得由别的东西来决定。这个东西叫**解码策略**（decoding strategy），它只是模型之外的几行代码，却决定了同一个模型说起话来是乏味、生动，还是胡言乱语。
#
# 在大约 30 分钟里，你会把模型的分数变成概率，写出所有策略共用的循环，并亲自给 GPT-2 当一回解码器。你只需要会一点 Python，知道什么是概率。
#
# 按 **Shift+Enter** 运行每个单元格。第一个单元格负责准备工作。遇到**先猜一猜**，请先给出你的猜测，再运行单元格或打开答案。本中文版由模型翻译。课程所用的模型是用英文训练的，所以交给它们的文本和它们写出的文本仍是英文，需要读懂的地方会在括号里注明大意。

# %% tags=["setup"]
import os

import torch

import decoding_lib as dl
from decoding_lib.exercises import check, yours_or_ours
from decoding_lib.views import be_the_decoder, plots, token_chips

MODEL = os.environ.get("DECODING_MODEL", "openai-community/gpt2")  # any causal model

# zh: # any causal model => # 任何因果语言模型都可以

# %% [markdown]
# ## A model small enough to read
#
# Each lesson starts with a **toy model**: a table that you can check by hand. This one says which word may follow which, and how likely it is. After a word that has no row, the text ends.

# %% [markdown] zh="371ac025"
# ## 一个小到能读完的模型
#
# 每一课都从一个**玩具模型**（toy model）开始：一张可以手算验证的表。下面这张表写明了哪个词后面可以跟哪个词，以及概率有多大。如果一个词在表里没有自己的一行，文本就在它之后结束。（例如第一行：AI 之后是 enhances“提升”或 helps“帮助”。）

# %%
toy = dl.load_toy("learning")
toy.table

# %% [markdown]
# A model reads and predicts **tokens**: pieces of text from a fixed list, its **vocabulary**. A token's **id** is its position in that list. The toy's tokens are whole words. The text that we start from is the **prompt**. A model's `encode` turns text into ids, and its `decode` turns ids back into text.

# %% [markdown] zh="5a89ac3f"
# 模型读取和预测的单位是**词元**（token）：取自一张固定清单的文本片段，这张清单叫**词表**（vocabulary）。词元的 **id** 就是它在清单中的位置。玩具模型的词元都是完整的单词。作为起点的那段文本叫**提示词**（prompt）。模型的 `encode` 把文本变成 id，`decode` 再把 id 变回文本。（下面的提示词“AI enhances our learning”意为“AI 提升我们的学习”。）

# %%
prompt = toy.encode("AI enhances our learning")
token_chips(toy, prompt)

# %% [markdown]
# ## From logits to probabilities
#
# Give a model token ids, and it returns one score for each token in its vocabulary. The scores are called **logits**. Higher means likelier, and `-inf` (minus infinity) means impossible.
#
# The logits come as a PyTorch **tensor**, which is an array of numbers. `toy.logits` takes a list of prompts and returns a row for each, so `[0]` picks our row.

# %% [markdown] zh="0ccf8708"
# ## 从 logit 到概率
#
# 把词元 id 交给模型，它会为词表中的每个词元返回一个分数。这些分数叫 **logit**。分数越高越可能出现，`-inf`（负无穷）表示不可能。
#
# logit 以 PyTorch **张量**（tensor）的形式返回，也就是一个数字数组。`toy.logits` 接收一组提示词，为每一个返回一行，所以用 `[0]` 取出我们要的那一行。（可能的词有三个：experience“体验”、process“过程”和 speed“速度”。）

# %%
logits = toy.logits([prompt])[0]
{word: round(float(logit), 2) for word, logit in zip(toy.words, logits) if logit > -torch.inf}

# %% [markdown]
# **Softmax** turns logits $z$ into probabilities. The exponential makes each one positive, and dividing by the total makes them add up to 1:
#
# $$p_i = \frac{e^{z_i}}{\sum_j e^{z_j}}$$
#
# **Predict:** if we add 100 to every logit, do the probabilities change?

# %% [markdown] zh="17766d0d"
# **Softmax** 把 logit $z$ 变成概率。取指数使每一项都为正，再除以总和，使它们加起来等于 1：
#
# $$p_i = \frac{e^{z_i}}{\sum_j e^{z_j}}$$
#
# **先猜一猜：** 如果给每个 logit 都加上 100，概率会变吗？

# %%
probs = logits.exp() / logits.exp().sum()
shifted = (logits + 100).softmax(-1)  # torch has it built in; -1 means "along the last axis"

for word in ["experience", "process", "speed"]:
    token = toy.ids[word]
    print(f"{word:<11} {probs[token]:.2f}   with 100 added: {shifted[token]:.2f}")

# zh: # torch has it built in; -1 means "along the last axis" => # torch 内置了它；-1 表示“沿最后一个轴”
# zh: f"{word:<11} {probs[token]:.2f}   with 100 added: {shifted[token]:.2f}" => f"{word:<11} {probs[token]:.2f}   加上 100 后：{shifted[token]:.2f}"
# zh keeps: "experience", "process", "speed"

# %% [markdown]
# ??? Answer
#     They do not: the factor $e^{100}$ appears above and below the line, and cancels. **Only the differences between logits matter.**
#
# The whole set of probabilities is the next-token **distribution**. From here on, use the built-in `softmax`. A real model's logits can be near −100, where a bare `exp` rounds to 0.
#
# ## Build it: the loop
#
# To write a text, choose a token, append it, and ask the model again. Because each output becomes part of the next input, this is called **autoregressive** generation. Write that loop. At most `max_new_tokens` times:
#
# 1. **Score:** get the logits after the text so far. It starts as `prompt`, a list of ids that you must leave unchanged.
# 2. **Choose:** `choose(logits, tokens)` is the strategy. Give it the logits and the text so far, and it returns an id.
# 3. **Append** that id to the text, and hand it out with `yield token`. This is like `return`, but the function goes on from there when its next value is wanted. Such a function is a **generator**.
# 4. **Stop** if the id was in `model.end_ids`. That is an **end-of-text** token, by which the model says that it has finished.
#
# Put your code in place of the `raise` line, and run the cell. `check` tries it and says what it found. `yours_or_ours` makes the rest of the lesson run your version, right or wrong. Until you have one, and wherever it crashes, the course's stands in.
#
# ??? Hint 1
#     You need one `for` loop, and a variable for the text so far. The cell that made `logits` above shows how to ask the model.
#
# ??? Hint 2
#     Start with `tokens = prompt`. In the loop, ask for `model.logits([tokens])[0]`, and grow the text with `tokens = tokens + [token]`, which makes a new list. Yield before you `break`.
#
# ??? Solution
#     {{solution write}}

# %% [markdown] zh="7c9c45d3"
# ??? 看答案
#     不会变：因子 $e^{100}$ 同时出现在分子和分母中，正好约掉。**起作用的只是 logit 之间的差。**
#
# 这一整组概率叫作下一个词元的**分布**（distribution）。从现在起请使用内置的 `softmax`：真实模型的 logit 可能接近 −100，直接取 `exp` 会被舍入成 0。
#
# ## 动手实现：循环
#
# 要写出一段文本，就选一个词元，接到末尾，再问一次模型。每一次的输出都成为下一次输入的一部分，所以这叫**自回归**（autoregressive）生成。请写出这个循环。最多重复 `max_new_tokens` 次：
#
# 1. **打分：** 求出目前的文本之后的 logit。文本最初就是 `prompt`，它是一个 id 列表，你不能改动它。
# 2. **选择：** `choose(logits, tokens)` 就是策略。把 logit 和目前的文本交给它，它返回一个 id。
# 3. **追加：** 把这个 id 接到文本末尾，并用 `yield token` 交出去。它和 `return` 相似，只是在需要下一个值时，函数会从这里接着运行。这样的函数叫**生成器**（generator）。
# 4. **停止：** 如果这个 id 在 `model.end_ids` 中，就停下。它是**结束符**（end-of-text），模型用它表示自己说完了。
#
# 把 `raise` 那一行换成你的代码，然后运行单元格。`check` 会测试它并给出结果：尚未作答、通过、出错了或不对。`yours_or_ours` 让本课余下的部分运行你的版本，无论对错。在你写出来之前，以及在它出错的地方，由课程的版本顶替。
#
# ??? 提示 1
#     你需要一个 `for` 循环，以及一个保存目前文本的变量。上面求 `logits` 的那个单元格演示了怎样询问模型。
#
# ??? 提示 2
#     从 `tokens = prompt` 开始。在循环里求 `model.logits([tokens])[0]`，再用 `tokens = tokens + [token]` 加长文本，这会生成一个新列表。先 yield，再 `break`。
#
# ??? 答案
#     {{solution write}}


# %%
def write(model, prompt, choose, max_new_tokens):
    raise NotImplementedError


write = yours_or_ours(write)
check(write)

# zh: """Continue the prompt, and yield each new token's id.""" => """续写提示词，逐个交出新词元的 id。"""
# zh: # 1. score => # 1. 打分
# zh: # 2. choose => # 2. 选择
# zh: # 3. append, to a new list: the prompt is the caller's => # 3. 追加，用新列表：prompt 属于调用者
# zh: # 4. stop => # 4. 停止

# %% [markdown]
# Here is a first strategy for your loop. `list` collects all that a generator yields.

# %% [markdown] zh="e3e28cfd"
# 这是给你的循环用的第一个策略。`list` 会收集生成器交出的全部内容。


# %%
def likeliest(logits, tokens):
    return int(logits.argmax())  # the position of the largest


new = list(write(toy, toy.encode("AI"), likeliest, max_new_tokens=10))
token_chips(toy, new)

# zh: # the position of the largest => # 最大值的位置

# %% [markdown]
# How likely was that text as a whole? Multiply the probability of each token, given the tokens before it. This is the **chain rule**:
#
# $$P(x_1, \dots, x_n) = P(x_1)\,P(x_2 \mid x_1) \cdots P(x_n \mid x_1, \dots, x_{n-1})$$
#
# From the table: $0.6 \times 0.7 \times 0.5 \times 0.6 \times 1 = 0.126$. `dl.replay` walks along a text and records each step, so we can plot the running product.

# %% [markdown] zh="f3827850"
# 这段文本作为一个整体，概率有多大？把每个词元在其前文条件下的概率乘起来即可。这就是**链式法则**（chain rule）：
#
# $$P(x_1, \dots, x_n) = P(x_1)\,P(x_2 \mid x_1) \cdots P(x_n \mid x_1, \dots, x_{n-1})$$
#
# 查表可得：$0.6 \times 0.7 \times 0.5 \times 0.6 \times 1 = 0.126$。`dl.replay` 会沿着一段文本逐步记录，这样就能画出累乘的过程。

# %%
steps = dl.replay(toy, "AI", new).steps
each = torch.tensor([step.prob for step in steps])

plots.bars(
    [toy.label(token) for token in new],
    {"this token": each, "the text so far": each.cumprod(0)},
    title="How likely is each token, and how likely is the text so far?",
    y="probability",
)

# zh: "this token" => "这个词元"
# zh: "the text so far" => "目前的文本"
# zh: "How likely is each token, and how likely is the text so far?" => "每个词元的概率多大？目前的整段文本呢？"
# zh: "probability" => "概率"
# zh keeps: "AI"

# %% [markdown]
# No token had a probability below 0.5, and still the text ends at 0.13. Any one long text is very unlikely, so we usually work with logarithms, which add where probabilities multiply. This text's **log-probability** is $\log 0.126 = -2.07$. Closer to 0 is likelier, and `exp` turns it back.
#
# ## A real model
#
# GPT-2 is a neural network from 2019, small enough for a laptop. The first run downloads it (about 550 MB). It answers the same question as the toy, through the same methods. It learned from the web, so what it writes can be false or offensive.
#
# The text below describes GPT-2. With another `MODEL` the numbers will differ, so look for the same patterns.

# %% [markdown] zh="0b6b7404"
# 没有哪个词元的概率低于 0.5，整段文本的概率却只剩 0.13。任何一段具体的长文本，概率都极小，所以我们通常改用对数：概率相乘，对数就相加。这段文本的**对数概率**（log-probability）是 $\log 0.126 = -2.07$。越接近 0 越可能，用 `exp` 可以变回概率。
#
# ## 真实的模型
#
# GPT-2 是 2019 年的一个神经网络，小到笔记本电脑就能运行。第一次运行时会下载它（约 550 MB）。它和玩具模型回答同一个问题，调用的方法也一样。它是从网页上学来的，所以写出的内容可能有错，也可能冒犯人。
#
# 下面的文字描述的是 GPT-2。换一个 `MODEL`，数字会不同，请留意同样的规律。

# %%
model = dl.load_model(MODEL)
MODEL_FILES = model.folder  # for the transformers cell below
print(f"{model.vocab_size:,} tokens in the vocabulary")
token_chips(model, model.encode("Decoding isn't magic, it's tokenization!"))

# zh: # for the transformers cell below => # 供下面的 transformers 单元格使用
# zh: f"{model.vocab_size:,} tokens in the vocabulary" => f"词表中有 {model.vocab_size:,} 个词元"

# %% [markdown]
# Common words are one token, and rarer ones are built from pieces. The mark `␣` stands for a space: **the space belongs to the token after it.** `dl.peek` gives the next-token distribution, so we can see what GPT-2 expects after the toy's sentence.

# %% [markdown] zh="d78c7578"
# 常见的词是一个词元，少见的词则由几个片段拼成（上面的 Decoding“解码”和 tokenization“分词”都被拆成了两段）。记号 `␣` 代表空格：**空格属于它后面的那个词元。** `dl.peek` 给出下一个词元的分布，我们用它来看看，在玩具模型的那句话之后，GPT-2 期待什么。

# %%
plots.distributions(
    model,
    {"AI enhances our learning …": dl.peek(model, "AI enhances our learning")},
    title="How much of the probability do the ten favourites hold?",
)

# zh: "How much of the probability do the ten favourites hold?" => "前十名占了多少概率？"
# zh keeps: "AI enhances our learning …"

# %% [markdown]
# The favourite, `␣and`, has only 0.16. The bar "all others" is shared by some 50,000 tokens. What to do about that bar is the subject of half this course.
#
# ## Be the decoder
#
# This explorer runs your `write` function, with your clicks as `choose`. Click a token to append it. To change your mind, move **look at step** back and click another.
#
# - Always click the first token. Does the text stay interesting?
# - Find a prompt whose favourite has more than 90%.

# %% [markdown] zh="8178317b"
# 最被看好的 `␣and`（和）也只有 0.16。“其余全部”这一条由大约五万个词元分享。怎样对待这一条，是本课程一半的内容。
#
# ## 你来当解码器
#
# 这个交互面板运行的是你的 `write` 函数，而你的点击就是 `choose`。点击一个词元，就把它接到末尾。想反悔时，把 **查看第几步** 往回拖，再点另一个。提示词请用英文：GPT-2 是用英文训练的，它会把中文提示词拆成字节，再续写出一串胡话。想用中文，就把设置 `MODEL` 的那一行（在本课开头负责准备工作的代码单元格里）改成 `MODEL = "Qwen/Qwen2.5-0.5B"`，再从头运行（所需的内存和时间约为四倍，得到的数字也会与正文不同）。
#
# - 每次都点第一个词元。文本还能一直有意思吗？
# - 找一个提示词，让最被看好的词元超过 90%。

# %%
be_the_decoder(model, "AI enhances our learning", write)

# zh keeps: "AI enhances our learning"

# %% [markdown]
# ## Where it breaks
#
# **A trailing space.** Add one space to the end of a prompt, and the predictions fall apart.

# %% [markdown] zh="55cfbddc"
# ## 哪里会出问题
#
# **末尾的空格。** 在提示词“The color of sky is”（天空的颜色是）末尾加一个空格，预测就全乱了。

# %%
print(dl.next_tokens(model, "The color of sky is", n=4))
print(dl.next_tokens(model, "The color of sky is ", n=4))

# %% [markdown]
# In its training text, the space before "blue" was part of the token `␣blue`. A space by itself came only before something unusual, such as a non-breaking space, shown here as `\u00a0`. So that is what the model expects.
#
# **Going back to text between steps.** Our loop appends ids. It may seem simpler to append text and encode it again, but a token need not be a whole character. GPT-2 spells most Chinese characters with two or three tokens, which we label by their bytes. (`starts_text=False` encodes a piece from the middle of a text, so no start token is added.)

# %% [markdown] zh="2b6204ad"
# 在训练文本里，“blue”（蓝色）前面的空格是词元 `␣blue` 的一部分。单独的空格只出现在不寻常的东西前面，比如不换行空格（这里显示为 `\u00a0`）。于是模型期待的就是这类东西。
#
# **每一步都退回到文本。** 我们的循环追加的是 id。追加文本再重新编码，看起来似乎更简单，但一个词元未必是一个完整的字符。GPT-2 拼写大多数汉字要用两三个词元，我们用字节来标记它们。（`starts_text=False` 表示编码的是文本中间的一段，因此不会加上起始词元。）

# %%
ids = model.encode("你好", starts_text=False)
print("all the ids:", ids, "->", model.decode(ids))

halfway = model.decode(ids[:1])
print("the first id:", ids[:1], "->", halfway, "->", model.encode(halfway, starts_text=False))
token_chips(model, ids)

# zh: "all the ids:" => "全部 id："
# zh: "the first id:" => "第一个 id："

# %% [markdown]
# Half a character decodes to the replacement mark �, which encodes to a *different* id. From then on the model would be continuing a text that it never wrote. Keep the ids, and turn them into text only to show them.
#
# ## The same in transformers
#
# What is inside `model.logits`? Hugging Face's `transformers` library, which splits a model in two. The `tokenizer` encodes (`"pt"` asks for tensors), and the `network` gives logits after *every* position of the text. Only the last position's are about the next token.
#
# This cell needs nothing of ours, so you can paste it into any notebook. Here it finds `MODEL_FILES`, the copy that we have loaded already. Elsewhere it downloads the model by its name.
#
# `generate` is your loop. Its two length limits are easy to mix up: `max_new_tokens` counts only what is generated, and `max_length` counts the prompt too.

# %% [markdown] zh="3c3108a9"
# 半个字符会被解码成替换符 �，而它再编码时得到的是*另一个* id。从此以后，模型续写的就是一段它从未写过的文本。请保留 id，只在显示时才把它们变成文本。
#
# ## 在 transformers 中
#
# `model.logits` 里面是什么？是 Hugging Face 的 `transformers` 库，它把模型分成两部分：`tokenizer`（分词器）负责编码（`"pt"` 表示要张量），`network`（网络）给出文本*每个*位置之后的 logit。只有最后一个位置的 logit 才和下一个词元有关。
#
# 这个单元格不依赖本课程的任何东西，可以粘贴到任何笔记本里。在这里，它会找到 `MODEL_FILES`，也就是我们已经加载过的那份文件；在别处，它按名字下载模型。
#
# `generate` 就是你写的循环。它有两种容易混淆的长度上限：`max_new_tokens` 只计生成的部分，`max_length` 把提示词也算在内。（下面的提示词“I have a dream”意为“我有一个梦想”。）

# %%
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, logging

logging.disable_progress_bar()
name = globals().get("MODEL_FILES", "openai-community/gpt2")
tokenizer = AutoTokenizer.from_pretrained(name)
network = AutoModelForCausalLM.from_pretrained(name, dtype="float32")

inputs = tokenizer("I have a dream", return_tensors="pt")
with torch.no_grad():  # we are not training, so keep no notes for that
    every_position = network(**inputs).logits
print("texts, positions, vocabulary:", list(every_position.shape))
next_logits = every_position[0, -1]

output = network.generate(**inputs, do_sample=False, max_new_tokens=5)
print(tokenizer.decode(output[0]))

# zh: # we are not training, so keep no notes for that => # 我们不做训练，不必为此留下记录
# zh: "texts, positions, vocabulary:" => "文本数、位置数、词表大小："

# %%
network = None  # give its memory back
prompt = model.encode("I have a dream")

print(
    "Same distribution:", dl.metrics.same_distribution(model.logits([prompt])[0], next_logits)
)
print("Same ids:", output[0].tolist() == prompt + list(write(model, prompt, likeliest, 5)))

# zh: # give its memory back => # 释放它占用的内存
# zh: "Same distribution:" => "分布相同："
# zh: "Same ids:" => "id 相同："

# %% [markdown]
# ## A map of the course
#
# Most lessons change only step 2 of the loop. **Deterministic** strategies search for a good text, and give the same one each time. **Stochastic** strategies draw at random, and give a different one each time.
#
# | Lesson | How it chooses | Kind |
# |---|---|---|
# | 01 Random sampling | draws from the whole distribution | stochastic |
# | 02 Greedy search | takes the likeliest token | deterministic |
# | 03 Beam search | follows several likely texts at once | deterministic |
# | 04 Temperature | sharpens or flattens, then draws | stochastic |
# | 05 Top-k | draws from the k likeliest | stochastic |
# | 06 Top-p | draws from the likeliest that add up to p | stochastic |
# | 07 Contrastive search | takes a likely token unlike the earlier ones | deterministic |
#
# Lesson 08 compares the seven. Lessons 09 to 12 add what today's engines do: min-p and penalties, speculative decoding, JSON output and best-of-n. In 13 and 14 you write a decoder of your own, and choose for a task.
#
# ## Exercise
#
# ### Find the bug: the probability of a text · 5 min · easy
#
# This should return the probability that `model` continues `prompt` with exactly the tokens in `new`. Fix it, and run the cell.
#
# ??? Hint
#     Print the text that the model is asked about when `i` is 0. Which token's probability does that give?
#
# ??? Solution
#     {{solution text_probability}}

# %% [markdown] zh="e701d8c7"
# ## 课程地图
#
# 大多数课只改动循环的第 2 步。**确定性**（deterministic）策略搜索一段好的文本，每次结果都相同。**随机性**（stochastic）策略随机抽取，每次结果都不同。
#
# | 课 | 怎样选 | 类型 |
# |---|---|---|
# | 01 随机采样（random sampling） | 从整个分布中抽取 | 随机性 |
# | 02 贪心搜索（greedy search） | 取概率最大的词元 | 确定性 |
# | 03 束搜索（beam search） | 同时跟踪几段高概率的文本 | 确定性 |
# | 04 温度（temperature） | 先让分布变尖或变平，再抽取 | 随机性 |
# | 05 Top-k | 从概率最大的 k 个中抽取 | 随机性 |
# | 06 Top-p，即核采样（nucleus sampling） | 从概率合计达到 p 的前几名中抽取 | 随机性 |
# | 07 对比搜索（contrastive search） | 取概率高、又不像前文的词元 | 确定性 |
#
# 第 08 课比较这七种策略。第 09 至 12 课补充当今推理引擎的做法：min-p 与惩罚项、投机解码、JSON 输出和 best-of-n。在第 13 和 14 课里，你将写出自己的解码器，并为任务选择策略。
#
# ## 练习
#
# ### 找错：一段文本的概率 · 5 分钟 · 简单
#
# 它应当返回 `model` 恰好用 `new` 中的词元续写 `prompt` 的概率。请改正它，然后运行单元格。
#
# ??? 提示
#     打印出 `i` 为 0 时交给模型的文本。这样得到的是哪个词元的概率？
#
# ??? 答案
#     {{solution text_probability}}

# %% bug="text_probability"
check(text_probability)

# %% [markdown]
# ## Test yourself
#
# ??? Two tokens have the logits 5 and 3. How many times likelier is the first?
#     $e^{5-3} \approx 7.4$ times, whatever the other logits are.
#
# ??? A prompt has 30 tokens, and you ask for max_length=32. How many new tokens can you get?
#     Two. You probably meant `max_new_tokens=32`.
#
# ??? One model gives two different answers to one prompt. Did its probabilities change?
#     They need not have. The same tokens give the same distribution, and a stochastic strategy chose differently from it.
#
# ## Recap
#
# - A model maps token ids to logits, and softmax maps logits to probabilities.
# - A text's probability is the product of its tokens' probabilities.
# - Decoding is a loop: score, choose, append. Strategies differ in how they choose.
#
# **Source:** von Platen (2020), [How to generate text](https://huggingface.co/blog/how-to-generate).

# %% [markdown] zh="490c927c"
# ## 自测
#
# ??? 两个词元的 logit 分别是 5 和 3。前者的概率是后者的几倍？
#     $e^{5-3} \approx 7.4$ 倍，与其他 logit 无关。
#
# ??? 提示词有 30 个词元，你设了 max_length=32。最多能得到几个新词元？
#     两个。你想设的多半是 `max_new_tokens=32`。
#
# ??? 同一个模型对同一个提示词给出了两个不同的回答。是它的概率变了吗？
#     未必。相同的词元得到相同的分布，只是随机性策略从中选出了不同的结果。
#
# ## 小结
#
# - 模型把词元 id 映射为 logit，softmax 把 logit 映射为概率。
# - 一段文本的概率是各词元概率的乘积。
# - 解码是一个循环：打分、选择、追加。各种策略的区别在于怎样选择。
#
# **来源：** von Platen（2020），[How to generate text](https://huggingface.co/blog/how-to-generate)。
