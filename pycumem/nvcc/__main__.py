"""`python -m pycumem.nvcc` is pycumem-nvcc."""

import sys

from pycumem.nvcc.driver import main

sys.exit(main())
