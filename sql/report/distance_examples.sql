-- The most frequent creative captions at each distance from the training captions; 4 stands for 4 and up.

select
    levenshtein,
    caption,
    nearest_training_caption as nearest,
    count(*) as output_count
from caption_analysis
where levenshtein > 0
group by levenshtein, caption, nearest_training_caption
qualify row_number() over (partition by least(levenshtein, 4) order by count(*) desc, md5(caption)) <= 3
order by levenshtein, output_count desc, caption
