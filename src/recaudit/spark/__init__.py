"""The same readers and kernels over a cluster. PySpark is imported only once a frame is given."""

from recaudit.spark.lists import SparkLists
from recaudit.spark.reading import is_frame, read_histories, read_recommendations

__all__ = ["SparkLists", "is_frame", "read_histories", "read_recommendations"]
