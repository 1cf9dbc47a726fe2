FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/cgrdqn && /opt/cgrdqn/bin/pip install --no-cache-dir -c constraints.txt '.[mavlink]'

FROM python:3.11-slim
RUN useradd --create-home --uid 10001 cgrdqn
COPY --from=build /opt/cgrdqn /opt/cgrdqn
USER cgrdqn
WORKDIR /home/cgrdqn
ENV PATH=/opt/cgrdqn/bin:$PATH NUMBA_CACHE_DIR=/home/cgrdqn/numba PYTHONUNBUFFERED=1
RUN python -c "from cgrdqn.scheduling.warm_up import compile_search; compile_search()"
EXPOSE 8000
HEALTHCHECK --interval=5s --timeout=3s --start-period=60s \
    CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/readyz', timeout=2)"]
ENTRYPOINT ["cgrdqn"]
CMD ["serve", "--host", "0.0.0.0"]
