SECTIONS { .text.short_run : { *(.text.main) } } INSERT BEFORE .text;
