-- A run's standard scores over all its images, of each image's best caption. `findings` has their intervals.

select
    run,
    max(value) filter (finding = 'bleu_1') as bleu_1,
    max(value) filter (finding = 'bleu_2') as bleu_2,
    max(value) filter (finding = 'bleu_3') as bleu_3,
    max(value) filter (finding = 'bleu_4') as bleu_4,
    max(value) filter (finding = 'rouge_l') as rouge_l,
    max(value) filter (finding = 'meteor') as meteor,
    max(value) filter (finding = 'meteor_no_paraphrase') as meteor_no_paraphrase,
    max(value) filter (finding = 'cider') as cider,
    max(value) filter (finding = 'spice') as spice
from parts.figures
group by run
having bleu_1 is not null
order by run
