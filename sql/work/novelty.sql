-- The distinct captions to look up in the training corpus.

select distinct caption as item from staging.stg_captions
