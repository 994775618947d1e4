# How much each optimizer gains when the minimum lies in the middle of the box.
# The report gives each optimizer's ratio of shifted to centred best values.
name: centre_bias
objective:
  compare:
    sphere: emostudy.search.functions.sphere
    schwefel: emostudy.search.functions.schwefel_1_2
    rosenbrock: emostudy.search.functions.rosenbrock
    rastrigin: emostudy.search.functions.rastrigin
    ackley: emostudy.search.functions.ackley
    griewank: emostudy.search.functions.griewank
space:
  x: {float: [-1, 1], size: 30}
  shifted: {compare: {centred: false, shifted: true}}
optimizer: {compare: [woa, gwo, slno, mslno, pso, gso, ssd, ga, abc, firefly, random]}
budget: 600          # the papers' usual size: --set budget=6000
seeds: 9
baseline: random
