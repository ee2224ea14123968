"""A small diffusers network, trained with diffusers' own loss and imported, under `moments`."""

import torch
import zarr
from diffusers import DDPMPipeline, DDPMScheduler, UNet2DModel

from benchmarks.harness import near_one, scores, svct, table, verdict, with_error, work

SIZE, STEPS, BATCH = 32, 3000, 8
SINOGRAMS = 32


def train(images, folder):
    """The loop of diffusers' tutorial: ε prediction, on its default schedule."""
    torch.manual_seed(0)
    unet = UNet2DModel(
        sample_size=SIZE,
        in_channels=1,
        out_channels=1,
        block_out_channels=(16, 32, 32),
        layers_per_block=1,
        norm_num_groups=4,
        down_block_types=("DownBlock2D",) * 3,
        up_block_types=("UpBlock2D",) * 3,
        add_attention=False,
    )
    scheduler = DDPMScheduler()
    clean = 2 * torch.from_numpy(zarr.open_array(images)[:])[:, None] - 1
    optimiser = torch.optim.AdamW(unet.parameters(), fused=True)
    rate = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, STEPS, pct_start=0.05)
    for _ in range(STEPS):
        x = clean[torch.randint(len(clean), (BATCH,))]
        noise, t = torch.randn_like(x), torch.randint(len(scheduler), (BATCH,))
        predicted = unet(scheduler.add_noise(x, noise, t), t).sample
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(predicted, noise).backward()
        torch.nn.utils.clip_grad_norm_(unet.parameters(), 1)
        optimiser.step()
        rate.step()
    DDPMPipeline(unet, scheduler).save_pretrained(folder)


def trained():
    images = svct("phantoms", "ellipses", "-n", 1024, "--size", SIZE)
    folder = work(f"diffusers-ellipses-{SIZE}-{STEPS}")
    if not (folder / "model_index.json").exists():
        train(images, folder)
    return folder, images


def rows():
    folder, images = trained()
    fitted, alone = svct("import-prior", folder, "--images", images), svct("import-prior", folder)
    unseen = svct("phantoms", "ellipses", "-n", SINOGRAMS, "--size", SIZE, "--seed", 1)
    cases = [
        ("`--images`", fitted, "its draws", svct("prior-sample", fitted, "-n", SINOGRAMS)),
        ("`--images`", fitted, "new phantoms", unseen),
        ("its draws", alone, "new phantoms", unseen),
    ]
    for fit, prior, kind, truths in cases:
        for views in (6, 18):
            y = svct("project", truths, "--views", views)
            (score,) = scores(svct("reconstruct", y, "--prior", prior))
            nmc, met = with_error(score, "nmc"), verdict(near_one(score, nmc=0.1))
            yield fit, kind, views, f"{score['psnr']:.1f}", nmc, met


def main():
    columns = ["Gaussian fit from", "Truths", "Views", "PSNR (dB)", "NMC", "Target"]
    table(f"moments with an imported diffusers prior, {SINOGRAMS} sinograms", columns, rows())
