from online_lda_workers.cli import main

main()
