# The peer of bench/peer.py. DOLFINx pins its own PETSc, so it cannot share hpcflow's environment.
name: hpcflow-fenicsx
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - fenics-dolfinx>=0.11,<0.12
  - mpich>=4.3,<6
  - petsc=3.25.*=*real*
  - slepc4py>=3.25,<3.26
  - libblas=*=*openblas
  - numpy>=2,<3
  - scipy>=1.15,<2
