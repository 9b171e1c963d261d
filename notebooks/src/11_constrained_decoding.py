# %% [markdown]
# # 11 · Constrained decoding
#
# **Now the text comes quickly. But if a program has to read it, "usually valid JSON" is not good enough. Can we guarantee the format?**
#
# We can. At each step, remove every token that could not lead to a valid answer. That is **constrained decoding**, the idea behind an API's "structured output".
#
# In about 40 minutes you will write such a mask, use one for a JSON schema, and learn what the guarantee does not cover.

# %% [markdown] zh="6cb43860"
# # 11 · 约束解码
#
# **现在文本来得很快了。可如果要交给程序去读，“通常是合法的 JSON”还不够好。能保证格式吗？**
#
# 能。每一步都移除所有不可能通向合法答案的词元。这就是**约束解码**（constrained decoding），也是 API 中“结构化输出”背后的思路。
#
# 在大约 40 分钟里，你会写出这样的掩码，把它用于 JSON schema（结构规范），并了解这种保证不涵盖什么。

# %% tags=["setup"] needs=["llguidance"]
import os
import json
from collections import Counter
from functools import partial

import torch

import decoding_lib as dl
from decoding_lib.exercises import check, yours_or_ours
from decoding_lib.strategies import greedy, sample
from decoding_lib.views import Explorer, Seed, constrained_view, menu, stops, text_box
from decoding_lib.views import plots, token_chips

MODEL = os.environ.get("DECODING_MODEL", "HuggingFaceTB/SmolLM2-135M-Instruct")

# %% [markdown]
# ## A mask for a list of choices
#
# This toy says where it lives.

# %% [markdown] zh="091e01db"
# ## 针对一组选项的掩码
#
# 这个玩具模型会说出自己住在哪里（“I live in”是“我住在”，New York 是纽约，Rome 是罗马）。

# %%
toy = dl.load_toy("city")
toy.table

# %% [markdown]
# Suppose that a form accepts only "New Delhi" or "Paris". At the first step we allow "New" and "Paris". After "New" we allow only "Delhi". After a whole choice we allow only end-of-text.
#
# ## Build it: the mask
#
# So the mask depends on what has been generated. It is one more filter, and any strategy can use it. A filter gets the generated ids by naming a parameter `new`.
#
# `choices` is a list of lists of ids. Return new logits in which the allowed tokens keep their values, and the others are `-torch.inf`. After a whole choice, allow `end_id`. One choice may be the start of another.
#
# ??? Hint 1
#     Ask two things of each choice. Does it still agree with what has been written? If so, which token does it need next?
#
# ??? Hint 2
#     It agrees if `choice[: len(new)] == new`, and then it needs `(choice + [end_id])[len(new)]`. Start from `torch.full_like(logits, -torch.inf)`, and copy in those tokens' logits.
#
# ??? Solution
#     {{solution one_of}}

# %% [markdown] zh="8d6ffaeb"
# 假设某张表单只接受“New Delhi”（新德里）或“Paris”（巴黎）。第一步我们允许“New”和“Paris”。“New”之后只允许“Delhi”。写完一个完整的选项之后，只允许结束符。
#
# ## 动手实现：掩码
#
# 可见掩码取决于已经生成的内容。它不过是又一个过滤器，任何策略都能用。过滤器把一个参数命名为 `new`，就能得到已生成的 id。
#
# `choices` 是由 id 列表组成的列表。请返回新的 logit：被允许的词元保持原值，其余的是 `-torch.inf`。写完一个完整的选项之后，要允许 `end_id`。一个选项可能是另一个选项的开头。
#
# ??? 提示 1
#     对每个选项问两件事：它和已经写下的内容还一致吗？如果一致，它接下来需要哪个词元？
#
# ??? 提示 2
#     `choice[: len(new)] == new` 成立就是一致，这时它需要的是 `(choice + [end_id])[len(new)]`。从 `torch.full_like(logits, -torch.inf)` 出发，把这些词元的 logit 抄进去。
#
# ??? 答案
#     {{solution one_of}}


# %%
def one_of(logits, new, choices, end_id):
    raise NotImplementedError


one_of = yours_or_ours(one_of)
check(one_of)

# zh: """Allow the tokens that go on spelling one of the choices, then end-of-text.""" => """只允许能接着拼出某个选项的词元，拼完之后允许结束符。"""
# zh: # this choice is still possible => # 这个选项仍有可能

# %% [markdown]
# **Predict:** the toy gives "New Delhi" $0.6 \times 0.1 = 0.06$, and "Paris" 0.3. Under the mask, which will be written more often?

# %% [markdown] zh="095da201"
# **先猜一猜：** 玩具模型给“New Delhi”的概率是 $0.6 \times 0.1 = 0.06$，给“Paris”的是 0.3。加上掩码之后，哪一个写出来的次数更多？

# %%
cities = ["New Delhi", "Paris"]
mask = partial(one_of, choices=[toy.encode(city) for city in cities], end_id=toy.ids["<end>"])
texts = [
    r.text.strip()
    for r in dl.run_many(sample, toy, ["I live in"] * 1000, seed=0, filters=[mask])
]

print("Texts written:", sorted(set(texts)))
plots.bars(
    cities,
    {
        "the model's own odds between the two": [0.06 / 0.36, 0.3 / 0.36],
        "written under the mask": [texts.count(city) / 1000 for city in cities],
    },
    title="Does the mask keep the model's odds?",
    y="share",
)

# zh: "Texts written:" => "写出的文本："
# zh: "the model's own odds between the two" => "模型自己在两者之间的比例"
# zh: "written under the mask" => "加上掩码后写出的"
# zh: "Does the mask keep the model's odds?" => "掩码保持了模型的概率之比吗？"
# zh: "share" => "比例"
# zh keeps: "New Delhi", "Paris", "<end>", "I live in"

# %% [markdown]
# ??? Answer
#     Every text is valid, but "New Delhi" wins about two times in three. The model said "New" because it meant York, and was then forced into Delhi. A mask looks only one token ahead, so it **distorts** the distribution: masked sampling is not the same as sampling until you get a valid text.
#
# ## A model that follows instructions
#
# So far we have used **base models**, which continue any text. An **instruct model** is a base model with further training on conversations, so that it answers and then stops. It expects those conversations' exact layout, its **chat template**. (This one is a 270 MB download.)

# %% [markdown] zh="9639c0d3"
# ??? 看答案
#     每段文本都合法，但“New Delhi”大约三次里赢两次。模型说“New”，想的是 York（纽约），随后却被迫写成了 Delhi（新德里）。掩码只向前看一个词元，所以它会**扭曲**（distort）分布：带掩码的采样，不等于反复采样直到得到合法的文本。
#
# ## 会听指令的模型
#
# 到目前为止，我们用的都是**基座模型**（base model），它们会续写任何文本。**指令模型**（instruct model）是在对话数据上继续训练过的基座模型，因此它会作答，然后停下。它要求输入严格符合那些对话的格式，即它的**对话模板**（chat template）。（这个模型需下载 270 MB。）

# %%
model = dl.load_model(MODEL)
MODEL_FILES = model.folder  # for the transformers cell below


def chat(message, start=""):
    """A question and, if you like, the start of its answer."""
    turns = [{"role": "user", "content": message}, {"role": "assistant", "content": start}]
    return turns[: 1 + bool(start)] if model.can_chat else f"{message}\n{start}"


dl.run(greedy, model, chat("What is the capital of France?"))

# zh: # for the transformers cell below => # 供下面的 transformers 单元格使用
# zh: """A question and, if you like, the start of its answer.""" => """一个问题；如果愿意，还可以带上回答的开头。"""
# zh keeps: "role", "user", "content", "assistant", "What is the capital of France?"

# %% [markdown]
# A chat is still one text to continue. The template ends where the assistant's turn begins, and `<|im_end|>` serves as end-of-text.
#
# Your mask works unchanged. Let it label eight reviews, good and bad by turns. We try it twice: on the bare answer, and on one that we have begun for the model. A step's `kept_mass` is the share of the model's probability that the mask allowed. (Given several end ids, the library calls your function with each.)

# %% [markdown] zh="453577e1"
# 对话（这里问的是“法国的首都是哪里？”）仍然是一段有待续写的文本。模板恰好在助手（assistant）开始发言的地方结束，而 `<|im_end|>` 充当结束符。
#
# 你的掩码原样就能用。让它给八条评论贴标签，好评（positive）和差评（negative）交替出现。我们试两次：一次直接让模型回答，一次由我们先替它起个头（“This review is”，这条评论是）。每一步的 `kept_mass` 是掩码所允许的那部分概率。（如果有多个结束符 id，库会分别用每一个来调用你的函数。）

# %%
REVIEWS = [
    *["I loved it.", "The soup was cold and the waiter was rude."],
    *["A wonderful evening, with perfect food.", "It broke after one day."],
    *["Friendly staff and a great view.", "Dirty rooms and a noisy street."],
    *["The best book I have read this year.", "A waste of money."],
]
for start, space in [("", ""), ("This review is", " ")]:
    labels = [
        model.encode(space + word, starts_text=False) for word in ["positive", "negative"]
    ]
    label_mask = partial(one_of, choices=labels, end_id=model.end_ids)
    prompts = [chat(f"Is this review positive or negative? {each}", start) for each in REVIEWS]
    answers = dl.run_many(greedy, model, prompts, 4, filters=[label_mask])
    most = max(answer.steps[0].kept_mass for answer in answers)
    print(f"Begun with {start!r}, the mask allows at most {most:.2g} of the mass:")
    print("  ", *(answer.text.strip() for answer in answers))

# zh: f"Begun with {start!r}, the mask allows at most {most:.2g} of the mass:" => f"以 {start!r} 起头时，掩码允许的概率最多为 {most:.2g}："
# zh keeps: "I loved it.", "The soup was cold and the waiter was rude."
# zh keeps: "A wonderful evening, with perfect food.", "It broke after one day."
# zh keeps: "Friendly staff and a great view.", "Dirty rooms and a noisy street."
# zh keeps: "The best book I have read this year.", "A waste of money.", "This review is"
# zh keeps: "positive", "negative", f"Is this review positive or negative? {each}"

# %% [markdown]
# Every label is valid, and the first row is nearly useless: even "I loved it." is negative. The model never meant to begin with either word, so the mask chose between two scraps of the tail. Once the answer is begun, both labels are natural, and it gets all eight right. **If a mask keeps almost no mass, change the prompt.**
#
# Try your mask on a question and choices of your own. The second line begins the answer. Delete it, and see how much mass the mask keeps.

# %% [markdown] zh="174392f5"
# 每个标签都合法，可第一行几乎毫无用处：连“I loved it.”（我很喜欢）都成了 negative（差评）。模型根本没打算用这两个词中的任何一个开头，掩码只是在尾部的两点残渣之间做选择。替它起了头之后，两个标签都很自然，八条也就全对了。**如果掩码几乎留不下什么概率，就该改提示词。**
#
# 用你自己的问题和选项试试你的掩码。第二行是回答的开头。把它删掉，看看掩码还能留下多少概率。（现成的问题是：“这条评论是好评还是差评？我很喜欢。”回答的开头是“这条评论是”。选项之间用半角逗号分隔。）


# %%
def choose_among(prompt, choices):
    space = "" if model.decode(prompt)[-1:].isspace() else " "
    ids = [model.encode(space + each.strip(), starts_text=False) for each in choices.split(",")]
    return greedy(model, prompt, 20, [partial(one_of, choices=ids, end_id=model.end_ids)])


Explorer(
    model,
    "Is this review positive or negative? I loved it.\nThis review is",
    choose_among,
    wrap=lambda text: chat(*text.split("\n", 1)),
    choices=text_box("choices", "positive, negative", rows=1),
)

# zh: "choices" => "选项"
# zh keeps: "Is this review positive or negative? I loved it.\nThis review is", "positive, negative"

# %% [markdown]
# ## A mask for JSON
#
# A **JSON schema** describes which JSON values are acceptable. There are too many to list, so a **grammar** takes the list's place: rules that say which characters may come next. The library llguidance turns a schema into a grammar, and finds the tokens that fit. `json_schema` wraps it as a filter. Note the last line of the schema below: without `additionalProperties: False`, a schema allows *any* further keys, and a model may invent them until it runs out of tokens.

# %% [markdown] zh="4b095bc8"
# ## 针对 JSON 的掩码
#
# **JSON schema**（结构规范）描述哪些 JSON 值是可以接受的。这样的值多得列不完，所以用**文法**（grammar）来代替清单：一套规定接下来可以出现哪些字符的规则。llguidance 库把 schema 变成文法，并找出符合它的词元。`json_schema` 把它包装成一个过滤器。请注意它的最后一行：如果没有 `additionalProperties: False`，schema 就允许*任何*额外的键，模型可能会不停地编造，直到词元用完。（下面请模型编一只宠物，给出 name 名字、species 物种和 age 年龄，物种只能是 cat 猫、dog 狗或 fish 鱼。结果分四种：`valid` 合法，`cut short` 被截断，`not JSON` 不是 JSON，`wrong shape` 结构不对。）

# %%
PET = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "maxLength": 16},
        "species": {"enum": ["cat", "dog", "fish"]},
        "age": {"type": "integer", "minimum": 0, "maximum": 30},
    },
    "required": ["name", "species", "age"],
    "additionalProperties": False,
}
ASK = (
    'Invent a pet. Answer in JSON with the keys "name", '
    '"species" (cat, dog or fish) and "age" (in years).'
)
pet_mask = dl.constraints.json_schema(model, PET)

for name, filters in [("Asked nicely", []), ("With the mask", [pet_mask])]:
    results = dl.run_many(sample, model, [chat(ASK)] * 16, 64, seed=3, filters=filters)
    outcomes = Counter(dl.constraints.outcome(result, PET) for result in results)
    print(f"{name}: {dict(outcomes.most_common())}. The first:\n{results[0].text}\n")
model.forget(free=True)  # give back the memory of its caches

# zh: # give back the memory of its caches => # 释放它的缓存所占的内存
# zh: "Asked nicely" => "只是好言相求"
# zh: "With the mask" => "加上掩码"
# zh: f"{name}: {dict(outcomes.most_common())}. The first:\n{results[0].text}\n" => f"{name}：{dict(outcomes.most_common())}。第一个回答：\n{results[0].text}\n"
# zh keeps: "type", "object", "properties", "name", "string", "maxLength", "species", "enum"
# zh keeps: "cat", "dog", "fish", "age", "integer", "minimum", "maximum", "required"
# zh keeps: "additionalProperties"

# %% [markdown]
# The model and the prompt are the same. Without the mask, this answer has values of the wrong type. Others fail on a stray comma or a Markdown code fence, are not JSON at all, or run out of tokens.
#
# How hard did the mask have to push? Here is the share of the model's probability that it allowed, at each step of the first answer.

# %% [markdown] zh="bd38aba6"
# 模型和提示词都没有变。没有掩码时，这个回答里的值类型不对（物种成了列表，年龄成了字符串）。其他回答有的败在多余的逗号或 Markdown 代码围栏上，有的根本不是 JSON。还有一些把词元用完了也没写完。
#
# 掩码得使多大的劲？下面是第一个回答的每一步中，它所允许的概率占模型全部概率的比例。

# %%
first = results[0]

plots.along_text(
    model,
    first.token_ids,
    [step.kept_mass for step in first.steps],
    title="At which steps does the grammar overrule the model?",
    y="mass that the mask allowed",
)

# zh: "At which steps does the grammar overrule the model?" => "文法在哪几步否决了模型？"
# zh: "mass that the mask allowed" => "掩码允许的概率"

# %% [markdown]
# It pushes hard twice. At the species, the model has just named its pet Panda, and hardly wants a cat. And at the start it wanted a lone `{` or a code fence. But where only one text can follow, llguidance allows only its usual split into tokens, which here starts with `{"`.
#
# **Tokens do not respect the grammar's boundaries.** One token can close a string *and* start the next part, like `",` below. So the mask cannot work on JSON's parts one by one. It has to test every character of every token.

# %% [markdown] zh="eaba9140"
# 它使了两次大劲。到物种那一步，模型刚给宠物取名叫 Panda（熊猫），几乎不想要猫。而在开头，模型想写的是单独的 `{` 或者代码围栏。但在后续文本唯一确定的地方，llguidance 只允许它通常的分词方式，在这里就是以 `{"` 开头。
#
# **词元并不理会文法的边界。** 一个词元可以既结束一个字符串，*又*开启下一部分，比如下面的 `",`。所以掩码不能按 JSON 的各个部分逐一处理，而必须检查每个词元的每个字符。

# %%
token_chips(model, first.token_ids)

# %% [markdown]
# Click the species to look inside its step. Then ask for a dragon, and switch the mask off and on. The schema and the request are yours to change: try an order with a list of items.

# %% [markdown] zh="aa3b5c3a"
# 点击物种（`species` 的值），看看那一步的内部。然后要一条龙（把提示词里的 pet 改成 dragon），再把掩码关掉、打开。schema 和请求都可以随意修改：试试一份带商品列表的订单。


# %%
def explore(prompt, schema, mask, length, seed):
    filters = [dl.constraints.json_schema(model, schema)] if mask else []
    return sample(model, prompt, length, filters, seed)


Explorer(
    model,
    ASK,
    explore,
    constrained_view,
    wrap=chat,
    schema=text_box("schema", json.dumps(PET), rows=4),
    mask=menu("mask", {"on": True, "off": False}),
    length=stops("new tokens", [8, 16, 32, 64, 128, 256, 512], 128),
    seed=Seed(),
)

# zh: "schema" => "schema 规范"
# zh: "mask" => "掩码"
# zh: "on" => "开"
# zh: "off" => "关"
# zh: "new tokens" => "新词元数"

# %% [markdown]
# ## Where it breaks
#
# **It can run out of tokens.** The mask promises that the text so far *can* be completed, not that it will be. Always check `finished`, which says if end-of-text was reached.

# %% [markdown] zh="e2d255a3"
# ## 哪里会出问题
#
# **词元可能用完。** 掩码承诺的是已有的文本*能够*被补全，而不是一定会被补全。请务必检查 `finished`，它表示是否到达了结束符。

# %%
short = dl.run(sample, model, chat(ASK), max_new_tokens=10, filters=[pet_mask])
print(
    f"{short.text}\nfinished: {short.finished}, outcome: {dl.constraints.outcome(short, PET)}"
)

# zh: f"{short.text}\nfinished: {short.finished}, outcome: {dl.constraints.outcome(short, PET)}" => f"{short.text}\n是否写完：{short.finished}，结果：{dl.constraints.outcome(short, PET)}"

# %% [markdown]
# **Valid is not true.** If the right answer is not on the menu, you get a wrong one in perfect form. A way out, such as `"other"`, helps only if the model takes it. This small one does not, so test yours.

# %% [markdown] zh="428b322d"
# **合法不等于真实。** 如果正确答案不在菜单上，你得到的就是一个格式完美的错误答案。可以留一条退路，比如 `"other"`（其他），但要模型肯走才有用。这个小模型就不肯走，所以请测一测你的模型。（下面的提示词说 Kiwi 是一只 45 岁的鹦鹉，而 schema 里没有鹦鹉，年龄也最多只到 30。）

# %%
PARROT = 'Kiwi is a parrot, aged 45. Give its "name", "species" and "age" in JSON.'
print(dl.run(greedy, model, chat(PARROT), max_new_tokens=40, filters=[pet_mask]).text)

# %% [markdown]
# **A grammar library has limits.** This one cannot yet enforce that a list's items all differ, and it says so. That is a limit of the library, not of masks: a filter that looks at `new` could do it.

# %% [markdown] zh="01ab484f"
# **文法库有它的局限。** 这个库还不能强制列表中的各项互不相同（`uniqueItems`），它会明说。这是库的局限，而不是掩码的局限：一个会查看 `new` 的过滤器就能做到。

# %%
try:
    dl.constraints.json_schema(model, {"type": "array", "uniqueItems": True})
except ValueError as error:
    print(error)

# zh keeps: "array", "uniqueItems"

# %% [markdown]
# ## The same in transformers
#
# `prefix_allowed_tokens_fn` takes a function that returns the ids that are allowed next. Here it does the work of your `one_of`.

# %% [markdown] zh="173ef26b"
# ## 在 transformers 中
#
# `prefix_allowed_tokens_fn` 接收一个函数，由它返回下一步允许的 id。在这里，它做的正是你的 `one_of` 所做的事。

# %%
from transformers import AutoModelForCausalLM, AutoTokenizer, logging

logging.disable_progress_bar()
name = globals().get("MODEL_FILES", "HuggingFaceTB/SmolLM2-135M-Instruct")
tokenizer = AutoTokenizer.from_pretrained(name)
network = AutoModelForCausalLM.from_pretrained(name, dtype="float32")

inputs = tokenizer("The biggest city in America is", return_tensors="pt")
options = [
    tokenizer.encode(city, add_special_tokens=False) for city in [" New Delhi", " Paris"]
]


def allowed_ids(batch_index, ids):
    new = ids[inputs.input_ids.shape[1] :].tolist()
    agreeing = [option for option in options if option[: len(new)] == new]
    return [(option + [tokenizer.eos_token_id])[len(new)] for option in agreeing]


output = network.generate(
    **inputs, do_sample=False, prefix_allowed_tokens_fn=allowed_ids, max_new_tokens=8
)
print(tokenizer.decode(output[0]))

# zh keeps: " New Delhi", " Paris"

# %%
network = None  # give its memory back
same_mask = partial(one_of, choices=options, end_id=tokenizer.eos_token_id)
ours = dl.run(greedy, model, "The biggest city in America is", filters=[same_mask])
print("Same ids:", output[0].tolist() == ours.prompt + ours.token_ids)

# zh: # give its memory back => # 释放它占用的内存
# zh: "Same ids:" => "id 相同："
# zh keeps: "The biggest city in America is"

# %% [markdown]
# ## Exercises
#
# ### Find the bug: a mask that leaks · 5 min · easy
#
# `allowed` holds `True` or `False` for each token, and the others should end at `-inf`. This mask lets forbidden tokens through, and on GPT-2 it seldom lets anything else through.
#
# ??? Hint
#     What logit does a forbidden token get? GPT-2's logits are often near −90.
#
# ??? Solution
#     {{solution apply_mask}}

# %% [markdown] zh="266477f9"
# ## 练习
#
# ### 找错：会漏的掩码 · 5 分钟 · 简单
#
# `allowed` 为每个词元给出 `True` 或 `False`，不被允许的词元最终应为 `-inf`。这个掩码会放过被禁止的词元，而在 GPT-2 上，它放过的几乎只有这些词元。
#
# ??? 提示
#     被禁止的词元得到的 logit 是多少？GPT-2 的 logit 常常在 −90 左右。
#
# ??? 答案
#     {{solution apply_mask}}

# %% bug="apply_mask"
check(apply_mask)

# %% [markdown]
# ### Experiment: the odds without distortion · 10 min · medium
#
# With a short list we can do better than a mask: score each whole choice, with no end-of-text after it. `prompt` is a list of ids, and `choices` is a list of such lists. Return the choices' probabilities, scaled to add up to 1. Once it passes, the cell compares that with what the mask writes, on the real model.
#
# ??? Hint
#     `dl.replay(model, prompt, choice).logprob` is a choice's log-probability.
#
# ??? Solution
#     {{solution fair_shares}}
#
#     The real model falls for the toy's trick. The mask writes New Delhi most of the time, although the model finds Paris the likelier of the two.

# %% [markdown] zh="e9d309ad"
# ### 做实验：没有扭曲的概率 · 10 分钟 · 中等
#
# 选项不多时，有比掩码更好的办法：给每个完整的选项打分，后面不加结束符。`prompt` 是 id 的列表，`choices` 是由这样的列表组成的列表。返回各选项的概率，并缩放到总和为 1。通过之后，单元格会在真实的模型上把它与掩码写出的结果作比较。
#
# ??? 提示
#     `dl.replay(model, prompt, choice).logprob` 就是一个选项的对数概率。
#
# ??? 答案
#     {{solution fair_shares}}
#
#     真实的模型也中了玩具模型的圈套。在“The biggest city in America is”（美国最大的城市是）之后，掩码大多数时候写出 New Delhi，尽管模型认为两者之中 Paris 更可能。


# %%
def fair_shares(model, prompt, choices):
    raise NotImplementedError


verdict = check(fair_shares)
if verdict.passed:
    prompt = model.encode("The biggest city in America is")
    choices = [model.encode(" " + city, starts_text=False) for city in cities]
    city_mask = partial(one_of, choices=choices, end_id=model.end_ids)
    print(
        "whole choices:",
        {c: round(float(s), 2) for c, s in zip(cities, fair_shares(model, prompt, choices))},
    )
    print("the mask's first token:", dl.next_tokens(model, prompt, [city_mask]))
verdict

# zh: "whole choices:" => "给完整的选项打分："
# zh: "the mask's first token:" => "掩码下的第一个词元："

# %% [markdown]
# ## Test yourself
#
# ??? Should the mask go before or after top-k?
#     Before. Otherwise top-k may keep only forbidden tokens, and the mask leaves nothing.
#
# ??? With a mask, do you still need to describe the format in the prompt?
#     Yes. The model cannot see the mask. The less it has to be overruled, the less the answer is distorted.
#
# ??? A constrained answer fails to parse. What do you check first?
#     Whether it hit the length limit before end-of-text.
#
# ## Recap
#
# - A constraint is a filter that masks every token which cannot lead to a valid text.
# - It guarantees the form of a *finished* answer, and not its truth.
# - It looks one token ahead, so it can distort the model's odds.
#
# **Sources:** Willard and Louf (2023), [Efficient Guided Generation for Large Language Models](https://arxiv.org/abs/2307.09702); Park et al. (2024), [Grammar-Aligned Decoding](https://arxiv.org/abs/2405.21047); [llguidance](https://github.com/guidance-ai/llguidance).

# %% [markdown] zh="783d82f5"
# ## 自测
#
# ??? 掩码应该放在 top-k 之前还是之后？
#     之前。否则 top-k 留下的可能全是被禁止的词元，掩码之后就什么都不剩了。
#
# ??? 有了掩码，还需要在提示词里描述格式吗？
#     需要。模型看不到掩码。它被强行扭转得越少，答案的扭曲就越小。
#
# ??? 一个受约束的回答解析失败了。你首先检查什么？
#     它是不是在到达结束符之前就碰到了长度上限。
#
# ## 小结
#
# - 约束是一个过滤器，它掩掉所有不能通向合法文本的词元。
# - 它保证的是*已完成*的回答的形式，而不是内容的真实。
# - 它只向前看一个词元，所以可能扭曲模型的概率。
#
# **来源：** Willard 和 Louf（2023），[Efficient Guided Generation for Large Language Models](https://arxiv.org/abs/2307.09702)；Park 等（2024），[Grammar-Aligned Decoding](https://arxiv.org/abs/2405.21047)；[llguidance](https://github.com/guidance-ai/llguidance)。
