import sys

from decoding_lib.course.cli import main

sys.exit(main())
