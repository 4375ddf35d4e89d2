-- mBLEU-4: the corpus BLEU of every image's nth caption against its other captions, averaged over n.

with sums as (
    select
        sum(counts[1]) as own_length,
        sum(counts[2]) as closest_length,
        (sum(counts[3]) + 1e-15) / (sum(counts[1]) + 1e-9)
        * (sum(counts[4]) + 1e-15) / (sum(greatest(counts[1] - 1, 0)) + 1e-9)
        * (sum(counts[5]) + 1e-15) / (sum(greatest(counts[1] - 2, 0)) + 1e-9)
        * (sum(counts[6]) + 1e-15) / (sum(greatest(counts[1] - 3, 0)) + 1e-9) as precisions
    from (select unnest(mutual_counts) as counts, generate_subscripts(mutual_counts, 1) as place from diversity_rows)
    group by place
)

select avg(exp(least(0, 1 - (closest_length + 1e-9) / (own_length + 1e-15))) * precisions ^ 0.25) as bleu from sums
