"""A correct answer to each exercise, written in another way than its solution."""

import math
import random
import statistics
import string
from collections import Counter
from functools import partial
from inspect import signature
from itertools import count, product

import numpy as np
import torch

import decoding_lib as dl
from decoding_lib import filters
from decoding_lib.strategies import beam_search, exhaustive_search


def text_probability(model, prompt, new):
    return math.exp(dl.replay(model, prompt, new).logprob)


def draw_many(probs, n, seed):
    return random.Random(seed).choices(range(len(probs)), probs, k=n)


def share_with_tail(texts, cutoff):
    return np.mean([any(rank > cutoff for rank in text) for text in texts])


def best_pair(model, prompt):
    def probability(pair):
        rows = model.logits([prompt, [*prompt, pair[0]]]).softmax(-1)
        return rows[0, pair[0]] * rows[1, pair[1]]

    return max(product(range(model.vocab_size), repeat=2), key=probability)


def first_repeat(tokens, n):
    runs = list(zip(*(tokens[i:] for i in range(n))))
    return next((i for i, run in enumerate(runs) if run in runs[:i]), None)


def best_path(model, prompt, width, length):
    return dl.last(beam_search(model, prompt, width, length, 0)).finished[0].tokens


def narrowest_width(model, prompt, length):
    best = exhaustive_search(model, prompt, length)[0].tokens
    return next(w for w in count(1) if best_path(model, prompt, w, length) == best)


def reheat(probs, t):
    return (probs.log() / t).softmax(0).numpy()


def tipping_point(logits, ts):
    return next((t for t in ts if max(temperature(logits, t).softmax(0)) < 0.5), None)


def top_k_probs(probs, k):
    return filters.top_k(probs.log(), k).softmax(-1).tolist()


def k_for_mass(probs, mass):
    return next(k for k in count(1) if probs.topk(k).values.sum() >= mass)


def nucleus(probs, p):
    return set(filters.top_p(torch.tensor(probs).log(), p).isfinite().nonzero()[:, 0].tolist())


def count_both_orders(logits, k, p):
    k = k or len(logits)
    first = len(nucleus(logits.topk(k).values.softmax(-1).tolist(), p))
    return [first, min(k, len(nucleus(logits.softmax(-1).tolist(), p)))]


def pick_candidate(probs, penalties, alpha):
    return min(range(len(probs)), key=lambda i: alpha * (penalties[i] + probs[i]) - probs[i])


def first_switch(probs, penalties, alphas):
    switched = [a for a in alphas if pick_candidate(probs, penalties, a) != probs.argmax()]
    return switched[0] if switched else None


def overlap(first, second):
    either = set(f"{first} {second}".split())
    return sum(w in first.split() and w in second.split() for w in either) / len(either)


def perplexity_of(probs):
    return math.prod(p ** (-1 / len(probs)) for p in probs)


def win_rate(ours, theirs):
    return (np.sign(np.subtract(ours, theirs)).mean() + 1) / 2


def penalise(logits, seen, penalty):
    return [
        min(z / penalty, z * penalty) if i in seen else z for i, z in enumerate(logits.tolist())
    ]


def survivors(logits, t, p):
    gaps = logits.max() - logits
    return (gaps <= -t * math.log(p)).sum(), (gaps <= -math.log(p)).sum() if t else 1


def chance_of_acceptance(p, q):
    return 1 - (p - q).abs().sum() / 2


def speed_up(rate, length, cost):
    tokens = length + 1 if rate == 1 else (1 - rate ** (length + 1)) / (1 - rate)
    return tokens / (1 + length * cost)


def apply_mask(logits, allowed):
    return logits + allowed.float().log()


def fair_shares(model, prompt, choices):
    probs = [text_probability(model, prompt, choice) for choice in choices]
    return [prob / sum(probs) for prob in probs]


def has_words(text, words):
    spaced = "".join(" " if c in string.punctuation else c for c in text.casefold())
    return set(words) <= set(spaced.split())


def samples_needed(chance, target):
    return 1 if chance == 1 else math.ceil(math.log(1 - target, 1 - chance))


def write(model, prompt, choose, max_new_tokens):
    new = []
    while len(new) < max_new_tokens and not model.end_ids.intersection(new):
        new.append(choose(model.logits([prompt + new])[0], prompt + new))
    return new


def draw(logits, rng):
    probs = logits.double().softmax(-1).numpy()
    return rng.choice(len(probs), p=probs)


def greedy_search(model, prompt, max_new_tokens):
    tokens = list(prompt)
    for _ in range(max_new_tokens):
        best = model.logits([tokens])[0].softmax(-1).argmax()
        yield best
        tokens.append(best.item())
        if tokens[-1] in model.end_ids:
            return


def best_extensions(beams, logprobs, count):
    longer = []
    for (tokens, logprob), row in zip(beams, logprobs):
        for value, token in zip(*row.topk(min(count, len(row)))):
            if value > -math.inf:
                longer.append([tokens + [token], logprob + value])
    return sorted(longer, key=lambda beam: -beam[1])[:count]


def set_aside(ranked, finished, width, end_ids, length_penalty):
    live, done = [], list(finished)
    for place, (tokens, logprob) in enumerate(ranked):
        if tokens[-1] not in end_ids:
            live.append((tokens, logprob))
        elif place < width:
            done.append((tokens, logprob))
    return live[:width], sorted(done, key=lambda b: -b[1] * len(b[0]) ** -length_penalty)[
        :width
    ]


def temperature(logits, t):
    return (logits - logits.max()) / max(t, 1e-9)


def top_k(logits, k):
    logits = logits.clone()
    logits[logits.argsort(descending=True)[k or len(logits) :]] = -math.inf  # exactly k
    return logits.log_softmax(-1).numpy()


def top_p(logits, p):
    probs, ids = logits.softmax(-1).sort(descending=True)
    return logits.index_fill(0, ids[int((probs.cumsum(-1) < p).sum()) + 1 :], -math.inf)


def contrastive_scores(probs, candidates, earlier, alpha):
    penalties = [torch.cosine_similarity(earlier, v[None]).max() for v in candidates]
    return [(1 - alpha) * prob - alpha * penalty for prob, penalty in zip(probs, penalties)]


def contrastive_choice(model, tokens, logits, earlier, k, alpha):
    probs, ids = logits.softmax(-1).topk(k)
    vectors = model.vectors([[*tokens, int(i)] for i in ids])
    return ids[np.argmax(contrastive_scores(probs, vectors, earlier, alpha))]


def min_p(logits, p):
    floor = logits.max() + (math.log(p) if p else -math.inf)
    return torch.where(logits >= floor, logits, -math.inf)


def xtc(logits, rng, threshold, chance):
    probs, ids = logits.softmax(-1).sort(descending=True)
    head = ids[probs > threshold]
    if len(head) < 2 or rng.uniform() >= chance:
        return logits
    return logits.index_fill(0, head[:-1], -math.inf)


def accept_or_correct(p, q, guess, rng):
    if rng.random() * q[guess] < p[guess]:
        return guess
    return draw((p - torch.minimum(p, q)).log(), rng)


def one_of(logits, new, choices, end_id):
    ids = [[*choice, end_id][len(new)] for choice in choices if choice[: len(new)] == new]
    return logits + torch.zeros(len(logits)).index_fill(0, torch.tensor(ids), 1).log()


def by_vote(samples):
    ((text, _),) = Counter(each.text for each in samples).most_common(1)
    return next(each for each in samples if each.text == text)


def by_checker(samples, passes):
    return max(samples, key=lambda each: (passes(each.text), each.mean_logprob))


def with_cache(network):
    from transformers import DynamicCache

    (name,) = {"cache", "past_key_values"} & {*signature(network.forward).parameters}
    return partial(network, **{name: DynamicCache()})


def cached_greedy(network, prompt, count):
    read = with_cache(network)
    logits = read(input_ids=torch.tensor([prompt])).logits
    for _ in range(count):
        token = logits[0, -1].argmax()
        yield token
        logits = read(input_ids=token.view(1, 1)).logits


def left_pad(prompts):
    batch = torch.zeros(3, len(prompts), max(map(len, prompts)), dtype=torch.long)
    for i, each in enumerate(prompts):
        batch[:, i, -len(each) :] = torch.tensor([each, [1] * len(each), range(len(each))])
    return list(batch)


def generate(network, prompts, choose, limit, end_id):
    read = with_cache(network)
    ids, mask, positions = left_pad(prompts)
    live = torch.ones(len(prompts), dtype=torch.bool)
    while limit and live.any():
        rows = read(ids, attention_mask=mask, position_ids=positions).logits[:, -1]
        ids = torch.tensor([choose(row) for row in rows]).where(live, end_id)
        yield ids
        live, ids, limit = ids != end_id, ids[:, None], limit - 1
        positions, mask = (
            mask.sum(-1, keepdim=True),
            torch.nn.functional.pad(mask, (0, 1), value=1),
        )


def safe_text(text, stop):
    before, found, _ = text.partition(stop)
    whole = before.rstrip("�")
    held = max(n for n in range(len(stop)) if whole.endswith(stop[:n]))
    return before if found else whole[: len(whole) - held]


def after_pruning(network, beams, parents, tokens):
    return network(torch.tensor([beams[i] + [t] for i, t in zip(parents, tokens)])).logits[
        :, -1
    ]


def texts_that_fit(layers, heads, size, tokens, memory):
    return math.floor(memory / math.prod([layers, heads, size, tokens, 8]))


def minimum_bayes_risk(texts, similarity):
    risks = [
        -sum(similarity(a, b) for j, b in enumerate(texts) if i != j)
        for i, a in enumerate(texts)
    ]
    return texts[np.argmin(risks)]


def margin(ours, theirs):
    return 2 * statistics.stdev(a - b for a, b in zip(ours, theirs)) / math.sqrt(len(ours))


def sentences_needed(gain, spread):
    return next(n for n in count(1) if 2 * spread / math.sqrt(n) < abs(gain))
