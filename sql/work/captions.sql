-- The distinct captions of a run.

select distinct caption as item from staging.stg_captions
