"""Train a small network to read handwritten digits, when it is told only the sum of two numbers.

It needs PyTorch, and scikit-learn for its copy of the digits of Alpaydin and Kaynak (1998), which are 8 by 8 pixels.
"""

import torch
from sklearn.datasets import load_digits

from lineagec.torch import ProgramLayer

# Addition as it is taught at school, from place 0, the units, upwards.
ADDITION = """
carry(0, 0).
column(I, S) :- carry(I, C), digit(0, I, A), digit(1, I, B), S is A + B + C.
carry(J, C) :- column(I, S), J is I + 1, C is S // 10.
sum(I, D) :- column(I, S), D is S mod 10.
sum({places}, C) :- carry({places}, C).
"""


def train(places: int = 2, steps: int = 1500) -> float:
    """Return the share of held-out images that the network then reads correctly."""
    torch.manual_seed(0)
    torch.set_num_threads(1)  # The tensors are too small to share among threads.
    data = load_digits()
    images, digits = torch.tensor(data.data / 16, dtype=torch.float32), torch.tensor(data.target)
    held_out, seen = torch.randperm(len(images)).split([360, len(images) - 360])

    network = torch.nn.Sequential(torch.nn.Linear(64, 128), torch.nn.ReLU(), torch.nn.Linear(128, 10))
    rules = ADDITION.format(places=places)
    addition = ProgramLayer(rules, "sum(I, D)", {"digit": [2, places, 10]}, one_of="digit", logits=True)
    optimiser, powers = torch.optim.Adam(network.parameters(), lr=0.005), 10 ** torch.arange(places + 1)
    for _ in range(steps):
        chosen = seen[torch.randint(len(seen), (32, 2, places))]
        sums = (digits[chosen] * powers[:-1]).sum((1, 2))
        loss = -addition(digit=network(images[chosen]), labels=sums[:, None] // powers % 10).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return (network(images[held_out]).argmax(1) == digits[held_out]).float().mean().item()


if __name__ == "__main__":
    print(f"{train():.1%} of the held-out digits are read correctly")
