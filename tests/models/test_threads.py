from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import threadpool_info, threadpool_limits

from featlib.engine.threads import one_thread


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_any_thread_can_set_the_limit_and_any_can_lift_it():
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        with one_thread:  # as a page does before it starts a search
            assert blas_threads() == {1}
        with ThreadPoolExecutor(1) as other:
            other.submit(one_thread.__enter__).result()
            assert blas_threads() == {1}
            with one_thread:
                other.submit(one_thread.__exit__).result()
                assert blas_threads() == {1}
            assert blas_threads() == before
