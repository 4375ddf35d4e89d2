# `capscope serve` registers these deployments. For a server of your own:
#   prefect worker start --pool capscope --type process
#   prefect deploy --all
# Relative paths start in the folder where the deployments were registered.
name: capscope

definitions:
  work_pool: &pool
    name: capscope

deployments:
  - name: pascal50s
    description: Caption and analyse the 1,000 images of Pascal 50S, as the thesis does.
    entrypoint: capscope.flows.runs:caption_and_analyse
    work_pool: *pool
    parameters:
      preset: pascal50s

  - name: coco
    description: Caption and analyse COCO val2014.
    entrypoint: capscope.flows.runs:caption_and_analyse
    work_pool: *pool
    parameters:
      preset: coco-val2014

  - name: dataset
    description: Caption and analyse any folder of images. A later run takes up new and changed images only.
    entrypoint: capscope.flows.runs:caption_and_analyse
    work_pool: *pool

  - name: import
    description: Land another model's output and analyse it.
    entrypoint: capscope.flows.runs:import_and_analyse
    work_pool: *pool

  - name: curate
    description: Make a new run of the captions of other runs that are worth keeping.
    entrypoint: capscope.flows.runs:curate
    work_pool: *pool

  - name: export
    description: Write a run as a data set. A later export writes only what has changed.
    entrypoint: capscope.flows.runs:export
    work_pool: *pool

  - name: rerun
    description: Compute a run's failed shards, with the parameters that it had.
    entrypoint: capscope.flows.runs:rerun
    work_pool: *pool
