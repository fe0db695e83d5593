from online_lda_workers.cli import main

if __name__ == "__main__":  # a local worker imports this module too
    main()
