"""Finds pictures that were made from one photograph.

1. Each distinct image loses any black or white bars and becomes a grey thumbnail of 48×48.
2. Its edges, in eight directions on a 6×6 grid, are projected to a fingerprint of 64 numbers. The
   projection is Fisher's discriminant, fitted on up to 2,048 of the set's own images and random edits of
   them.
3. Each image, in all eight turns and mirror images, seeks its 4 to 12 nearest fingerprints. Above 8,192
   images it searches only the nearest k-means cells, which hold that many or 5% of the set. An image whose
   candidates were mostly copies searches again without them. Last, a window into each of its corners seeks
   one more, which finds crops that lie far off centre.
4. Each candidate is aligned by an affine Lucas-Kanade fit. The best tone curve and blur are fitted, over
   the pixels that are pure black or white in neither image.
5. What remains is measured against the pair's own detail, a blur of σ 0.9 less one of σ 2.2. Copies differ
   by at most 0.22 in that detail and 0.14 in the coarser shading. In a varied set of 200 images or more, an
   image that resembles no stranger may differ by 0.32 and 0.35, which admits watermarks.
6. Where both images have 80 pixels a side or more, the place where they differ most is compared again at up
   to four times the resolution. This keeps apart two people who were photographed in one room.
"""
